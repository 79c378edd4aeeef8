"""One file for each part of the program that is measured."""
