"""CADET: trees and forests with a parametric distribution in each leaf."""
