"""The compiled loops that grow trees and predict from them. Importing any of them loads Numba."""
