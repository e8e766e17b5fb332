"""Explains each nodule with HSNet, SCCNN and CT2Rep."""
