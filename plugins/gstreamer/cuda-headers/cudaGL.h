/* GStreamer's CUDA headers include this file of the toolkit. The plugin needs nothing from it. */
