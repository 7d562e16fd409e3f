"""The models that users ask for by name, each with the engines that can fit it."""
