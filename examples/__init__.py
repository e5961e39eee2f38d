"""Scripts to open in the app. The first line of each docstring is its title on the home screen."""

NAMES = ("argmax", "one_neuron", "mlp", "rnn", "attention")
