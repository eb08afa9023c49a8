"""The Gymnasium envs, their controls and the validation wrappers."""
