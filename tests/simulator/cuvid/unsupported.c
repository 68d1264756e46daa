/* Functions that FFmpeg's and GStreamer's loaders insist on, for things that are not modelled. */
#include "common/results.h"

#define UNSUPPORTED(name)         \
    NVSIM_API int name(void)      \
    {                             \
        nvsim_enter(#name, -1);   \
        return ERR_NOT_SUPPORTED; \
    }

UNSUPPORTED(cuvidCreateVideoParser)
UNSUPPORTED(cuvidCreateVideoSource)
UNSUPPORTED(cuvidCreateVideoSourceW)
UNSUPPORTED(cuvidCtxLock)
UNSUPPORTED(cuvidCtxLockCreate)
UNSUPPORTED(cuvidCtxLockDestroy)
UNSUPPORTED(cuvidCtxUnlock)
UNSUPPORTED(cuvidDestroyVideoParser)
UNSUPPORTED(cuvidDestroyVideoSource)
UNSUPPORTED(cuvidGetSourceAudioFormat)
UNSUPPORTED(cuvidGetSourceVideoFormat)
UNSUPPORTED(cuvidGetVideoSourceState)
UNSUPPORTED(cuvidParseVideoData)
UNSUPPORTED(cuvidReconfigureDecoder)
UNSUPPORTED(cuvidSetVideoSourceState)
