/* GStreamer's CUDA headers include the toolkit's cuda.h. This stands in for it, so that no toolkit is needed. */
#ifndef NVT_GST_TOOLKIT_CUDA_H
#define NVT_GST_TOOLKIT_CUDA_H

#include <ffnvcodec/dynlink_cuda.h>

/* These occur only in prototypes that the plugin does not call. As macros they cannot clash with a later ffnvcodec. */
#define CUgraphicsMapResourceFlags int
#define CUipcEventHandle int
#define CUipcMemHandle int
#define CUmemAccessDesc int
#define CUmemAllocationGranularity_flags int
#define CUmemAllocationHandleType int
#define CUmemAllocationProp int
#define CUmemGenericAllocationHandle int
#define CUmemLocation int
#define CUmemPoolProps int
#define CUmemPool_attribute int
#define CUmemoryPool int

#endif
