"""Training, evaluation and export. Needs the extra `train`; nothing else in the library imports this."""

import os

# Read when TensorFlow loads. With oneDNN, 3D convolutions train several times faster.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
