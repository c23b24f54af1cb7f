"""The combined method of Boyadzhieva and Gluhchev (2014): selected features, a network a writer."""
