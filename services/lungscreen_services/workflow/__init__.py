"""The rules for patients, versions, priors, signing, recalls, retention and erasure."""
