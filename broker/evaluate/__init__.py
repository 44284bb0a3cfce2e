"""Measuring classification, integration and routing on data with known answers."""
