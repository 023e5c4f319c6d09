"""`gskill forge`, and the growing of a suite that is too small to evolve on."""
