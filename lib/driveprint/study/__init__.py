"""The analysis of Yi et al., repeated on UAH-DriveSet, with a leak-free figure beside each."""
