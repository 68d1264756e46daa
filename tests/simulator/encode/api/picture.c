/* Checks and translates a submission. Payloads are copied here, so the client may free them at once. */
#include "api.h"

struct asked {
    const NV_ENC_SEI_PAYLOAD *payloads;
    uint32_t payload_count, mark_index, use_bitmap;
    bool marks, uses;
};

#define READ_LONG_TERMS(p)                    \
    asked->marks = (p)->ltrMarkFrame;         \
    asked->mark_index = (p)->ltrMarkFrameIdx; \
    asked->uses = (p)->ltrUseFrames;          \
    asked->use_bitmap = (p)->ltrUseFrameBitmap

#define READ_NAL_CODEC(p)                                              \
    READ_LONG_TERMS(p);                                                \
    asked->payloads = (p)->seiPayloadArray;                            \
    asked->payload_count = (p)->seiPayloadArrayCnt;                    \
    job->refresh_length = (p)->forceIntraRefreshWithFrameCnt;          \
    if ((p)->sliceModeDataUpdate) {                                    \
        job->setup.slice_mode = (int)((p)->sliceMode & 3);             \
        job->setup.slice_data = (int)((p)->sliceModeData & INT32_MAX); \
    }

#if API >= 1300
/* The numbers go out as they came, in the order of the codec's own message. */
static void add_hdr(struct job *job, const MASTERING_DISPLAY_INFO *display, const CONTENT_LIGHT_LEVEL *light)
{
    bool av1 = job->setup.format.codec == CODEC_AV1;
    struct bits b = {0};
    if ((display && !job->setup.mastering) || (light && !job->setup.light_level))
        doubt("CALL-61", "HDR data is ignored unless outputMasteringDisplay or outputMaxCll is set");
    if (display && job->setup.mastering) {
        const CHROMA_POINTS *points[2][4] = {{&display->g, &display->b, &display->r, &display->whitePoint},
                                             {&display->r, &display->g, &display->b, &display->whitePoint}};
        for (int i = 0; i < 4; i++)
            put_bits(&b, 32, (uint32_t)points[av1][i]->x << 16 | points[av1][i]->y);
        put_bits(&b, 32, display->maxLuma);
        put_bits(&b, 32, display->minLuma);
        job_add_message(&job->idr_messages, av1 ? 2 : 137, b.data, b.size);
    }
    if (light && job->setup.light_level) {
        bits_clear(&b);
        put_bits(&b, 32, (uint32_t)light->maxContentLightLevel << 16 | light->maxPicAverageLightLevel);
        job_add_message(&job->idr_messages, av1 ? 1 : 144, b.data, b.size);
    }
    bits_free(&b);
}
#endif

static void read_codec(const NV_ENC_CODEC_PIC_PARAMS *given, struct asked *asked, struct job *job)
{
    if (job->setup.format.codec == CODEC_H264) {
        READ_NAL_CODEC(&given->h264PicParams)
    } else if (job->setup.format.codec == CODEC_HEVC) {
        READ_NAL_CODEC(&given->hevcPicParams)
#if API >= 1300
        add_hdr(job, given->hevcPicParams.pMasteringDisplay, given->hevcPicParams.pMaxCll);
#endif
    } else {
#if API >= 1200
        asked->payloads = given->av1PicParams.obuPayloadArray;
        asked->payload_count = given->av1PicParams.obuPayloadArrayCnt;
        job->refresh_length = given->av1PicParams.forceIntraRefreshWithFrameCnt;
#endif
#if API >= 1300
        READ_LONG_TERMS(&given->av1PicParams);
        add_hdr(job, given->av1PicParams.pMasteringDisplay, given->av1PicParams.pMaxCll);
#endif
    }
}

static NVENCSTATUS take_map(struct session *s, const NV_ENC_PIC_PARAMS *picture, struct job *job)
{
    const struct stream_format *format = &job->setup.format;
    if (!picture->qpDeltaMap)
        return NV_ENC_SUCCESS;
    if (!job->setup.map_mode) {
        doubt("CALL-59", "a QP map is ignored unless qpMapMode is set");
        return NV_ENC_SUCCESS;
    }
    int block = map_block_size(format->codec);
    uint32_t size = ((format->width + block - 1) / block) * ((format->height + block - 1) / block);
    REFUSE_IF(picture->qpDeltaMapSize < size, "CALL-59", "the QP map has %u values for %u blocks",
              picture->qpDeltaMapSize, size);
    if (picture->qpDeltaMapSize > size)
        doubt("CALL-59", "the QP map has %u values for %u blocks", picture->qpDeltaMapSize, size);
    put_bytes(&job->map, picture->qpDeltaMap, size);
    job->client_map = picture->qpDeltaMap;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS translate(struct session *s, const NV_ENC_PIC_PARAMS *picture, struct job *job)
{
    const struct setup *setup = &job->setup;
    uint32_t long_terms = setup->format.long_terms, structure = picture->pictureStruct;
    struct asked asked = {0};
    read_codec(&picture->codecPicParams, &asked, job);
    job->flags = picture->encodePicFlags;
    job->frame_index = picture->frameIdx;
    job->duration = picture->inputDuration;
    job->structure = structure;
    job->request.timestamp = picture->inputTimeStamp;
    REFUSE_IF(structure < NV_ENC_PIC_STRUCT_FRAME || structure > NV_ENC_PIC_STRUCT_FIELD_BOTTOM_TOP, "CALL-26",
              "pictureStruct is %u", structure);
    if (setup->fields != (structure != NV_ENC_PIC_STRUCT_FRAME))
        doubt("CALL-66", "pictureStruct does not suit frameFieldMode");
    if (job->refresh_length && (b_frames_of(setup) || !setup->refresh)) {
        doubt("CALL-56", "a wave of intra refresh needs enableIntraRefresh, and no B-frames");
        job->refresh_length = 0;
    }
    REFUSE_IF((asked.marks && asked.mark_index >= long_terms) ||
                  (asked.uses && (!long_terms || asked.use_bitmap >> long_terms)),
              "CALL-55", "a long-term reference beyond the session's %u", long_terms);
    job->request.mark_long_term = asked.marks ? (int)asked.mark_index + 1 : 0;
    job->request.use_long_terms = asked.uses ? asked.use_bitmap : 0;
    for (uint32_t i = 0; i < asked.payload_count; i++) {
        if (!asked.payloads || (asked.payloads[i].payloadSize && !asked.payloads[i].payload))
            return refuse(s, NV_ENC_ERR_INVALID_PTR, "POINTER", "a payload is NULL");
        job_add_message(&job->messages, asked.payloads[i].payloadType, asked.payloads[i].payload,
                        asked.payloads[i].payloadSize);
    }
    return take_map(s, picture, job);
}

NVENCSTATUS submit_picture(struct session *s, const NV_ENC_PIC_PARAMS *picture)
{
    static const char *const members[] = {"h264PicParams", "hevcPicParams", "av1PicParams"};
    const char *member = members[s->is.setup.format.codec];
    TRY(check_struct(s, ID_NV_ENC_PIC_PARAMS, picture, member));
    if (picture->encodePicFlags & NV_ENC_PIC_FLAG_EOS) {
        if (picture->inputBuffer || picture->outputBitstream)
            doubt("CALL-34", "an end of stream carries buffers");
        if (record_wanted())
            record_picture(s, picture, NULL, member);
        return queue_flush(s);
    }
    if (s->is.setup.motion_only)
        return refuse(s, NV_ENC_ERR_INVALID_CALL, "CALL-65", "a session for motion estimation cannot encode");
    struct job *job = job_create(s);
    NVENCSTATUS status = translate(s, picture, job);
    if (record_wanted())
        record_picture(s, picture, job, member);
    if (status != NV_ENC_SUCCESS) {
        job_destroy(job);
        return status;
    }
    return queue_submit(s, job,
                        &(struct submission){.inputs = {picture->inputBuffer},
                                             .output = picture->outputBitstream,
                                             .format = picture->bufferFmt,
                                             .width = picture->inputWidth,
                                             .height = picture->inputHeight,
                                             .pitch = picture->inputPitch});
}
