nvsim_add_stand_in(nvsim_nvml nvml nvidia-ml nvml.c)
