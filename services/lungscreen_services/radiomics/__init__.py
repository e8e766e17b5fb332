"""Computes each nodule's radiomics features."""
