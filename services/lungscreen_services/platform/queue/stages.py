"""The stages, in order. Each is also the name of a queue, and of the package whose `stage.handle` does its work."""

STAGES = ("ingest", "preprocessing", "radiomics", "inference", "lung_rads", "risk", "report")
FETCH = "fetch"  # comes first for a study that is named, not sent
QUEUES = (FETCH, *STAGES)
