"""What every fit can do, written once on top of `Model`."""
