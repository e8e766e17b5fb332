"""The 107 radiomics features, and CT2Rep's six slice features."""
