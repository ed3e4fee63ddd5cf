"""The recognizer's input pipeline: splits, data sets, augmentation and batching."""
