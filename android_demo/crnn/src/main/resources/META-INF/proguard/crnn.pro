# The GPU delegate is optional.
-dontwarn org.tensorflow.lite.gpu.**
