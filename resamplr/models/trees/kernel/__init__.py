"""The compiled loops that grow trees and predict from them. All but `structures` load Numba."""
