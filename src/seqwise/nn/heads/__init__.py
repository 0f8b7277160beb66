"""The last stage of a network: from the encoder's vectors to scores and a loss."""
