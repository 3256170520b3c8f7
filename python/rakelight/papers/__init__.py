"""The parts of the two papers: Bayes's classifiers, montages, spectra and the comparison."""
