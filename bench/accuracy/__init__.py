"""Test errors and fit times of moonlet and its peers, on folders of tables."""
