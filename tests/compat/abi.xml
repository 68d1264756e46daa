<abi-corpus version='2.1' soname='libnvtranscode.so.0'>
  <elf-function-symbols>
    <elf-symbol name='nvt_capability_at' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_capture_ffmpeg_log' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_config_add' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_config_copy' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_config_create' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_config_destroy' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_config_get' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_config_prefer' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_config_set' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_device_capability' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_device_cuda_capability' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_cancel' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_close' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_create' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_drain' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_fd' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_get' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_get_frame' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_headers' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_invalidate' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_open' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_open_all' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_pin' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_receive' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_request' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_reset' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_send' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_stats' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_encoder_update' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_frame_add_side_data' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_frame_image' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_frame_import' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_frame_ref' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_frame_set_flags' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_frame_set_opaque' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_frame_set_time' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_frame_unref' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_frame_wrap' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_frame_wrap_cuda' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_importer_create' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_importer_destroy' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_cancel' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_create' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_destroy' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_drain' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_fd' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_receive' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_request_key_frame' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_run' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_send_frame' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_send_packet' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_set_bitrate' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_start' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_job_track' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_machine_free' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_machine_read' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_motion_close' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_motion_estimate' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_motion_open' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_option_at' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_packet_free' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_preset_at' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_reservation_release' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_reservation_take' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_selftest' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_set_log' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_status_name' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_unpin' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='nvt_version' version='NVTRANSCODE_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='src/version.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <function-decl name='nvt_version' mangled-name='nvt_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_version@@NVTRANSCODE_0'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/backend/machine.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='8160' id='b54257c4'>
      <subrange length='1020' type-id='f0981eeb' id='c5fb4c9c'/>
    </array-type-def>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='nvt_status' id='c30142b7'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NVT_OK' value='0'/>
      <enumerator name='NVT_AGAIN' value='1'/>
      <enumerator name='NVT_END' value='2'/>
      <enumerator name='NVT_DAMAGED' value='3'/>
      <enumerator name='NVT_ERR_INVALID' value='-1'/>
      <enumerator name='NVT_ERR_STATE' value='-2'/>
      <enumerator name='NVT_ERR_NO_MEMORY' value='-3'/>
      <enumerator name='NVT_ERR_UNSUPPORTED' value='-4'/>
      <enumerator name='NVT_ERR_NO_DRIVER' value='-5'/>
      <enumerator name='NVT_ERR_OLD_DRIVER' value='-6'/>
      <enumerator name='NVT_ERR_MISSING_LIBRARY' value='-7'/>
      <enumerator name='NVT_ERR_NO_ENCODER' value='-8'/>
      <enumerator name='NVT_ERR_SESSION_LIMIT' value='-9'/>
      <enumerator name='NVT_ERR_OVERLOADED' value='-10'/>
      <enumerator name='NVT_ERR_DEVICE' value='-11'/>
      <enumerator name='NVT_ERR_CODEC' value='-12'/>
      <enumerator name='NVT_ERR_CANCELLED' value='-13'/>
      <enumerator name='NVT_ERR_INPUT' value='-14'/>
      <enumerator name='NVT_ERR_OUTPUT' value='-15'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='nvt_client' size-in-bits='896' is-struct='yes' visibility='default' id='d44f6bbb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pid' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='uid' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='process' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='gpu' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='gpu_uuid' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='codec' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='width' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='height' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='frame_rate' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='realtime' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='count' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='fps' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='load' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='stalled' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='backend' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='reserved' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_device' size-in-bits='1280' is-struct='yes' visibility='default' id='94994876'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='index' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='uuid' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='bus_id' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='compute_major' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='compute_minor' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='copy_engines' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='gpudirect_rdma' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='memory' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='free_memory' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='status' type-id='f18570eb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='problem' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='engines' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='672'>
        <var-decl name='limited' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='680'>
        <var-decl name='avoided' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='sessions' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='736'>
        <var-decl name='other_sessions' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='load' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='live_load' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='encoder_percent' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='928'>
        <var-decl name='decoder_percent' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='cuda_status' type-id='f18570eb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='cuda_problem' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='cuda_sessions' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='cuda_load' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='cuda_live_load' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_error' size-in-bits='8192' is-struct='yes' visibility='default' id='834bea2a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='status' type-id='f18570eb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='message' type-id='b54257c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_job_status' size-in-bits='896' is-struct='yes' visibility='default' id='cc34ed92'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pid' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='uid' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='live' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='backend' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='idle_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='lag_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='frames_in' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='frames_out' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='frames_dropped' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='bitrate' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='reconnections' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='outputs' type-id='ae6d000a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_machine' size-in-bits='1088' is-struct='yes' visibility='default' id='b8d39651'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='status' type-id='f18570eb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='problem' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='driver_version' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='nvenc_api' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='state_dir' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='session_limit' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='limit_source' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='slots_used' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='device_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='session_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='queue_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='devices' type-id='f5c0c7da' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='sessions' type-id='f2005423' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='queue' type-id='f2005423' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='backend' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='job_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='jobs' type-id='5697e56a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_output_status' size-in-bits='256' is-struct='yes' visibility='default' id='cdc84e14'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='state' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='frames_dropped' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reconnections' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='nvt_client' type-id='d44f6bbb' id='a05f78a2'/>
    <typedef-decl name='nvt_device' type-id='94994876' id='c719aea7'/>
    <typedef-decl name='nvt_error' type-id='834bea2a' id='9834224d'/>
    <typedef-decl name='nvt_job_status' type-id='cc34ed92' id='9bb9dbd7'/>
    <typedef-decl name='nvt_machine' type-id='b8d39651' id='cea7a7e2'/>
    <typedef-decl name='nvt_output_status' type-id='cdc84e14' id='ae25f0b7'/>
    <typedef-decl name='nvt_status' type-id='c30142b7' id='f18570eb'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='a05f78a2' const='yes' id='9078a532'/>
    <pointer-type-def type-id='9078a532' size-in-bits='64' id='85ebe4c8'/>
    <qualified-type-def type-id='85ebe4c8' const='yes' id='20e03d1b'/>
    <pointer-type-def type-id='20e03d1b' size-in-bits='64' id='f2005423'/>
    <qualified-type-def type-id='c719aea7' const='yes' id='17a42d77'/>
    <pointer-type-def type-id='17a42d77' size-in-bits='64' id='94736967'/>
    <qualified-type-def type-id='94736967' const='yes' id='eba6e8d4'/>
    <pointer-type-def type-id='eba6e8d4' size-in-bits='64' id='f5c0c7da'/>
    <qualified-type-def type-id='9bb9dbd7' const='yes' id='1dba1f87'/>
    <pointer-type-def type-id='1dba1f87' size-in-bits='64' id='78ffdd57'/>
    <qualified-type-def type-id='78ffdd57' const='yes' id='85800f04'/>
    <pointer-type-def type-id='85800f04' size-in-bits='64' id='5697e56a'/>
    <qualified-type-def type-id='cea7a7e2' const='yes' id='b48e67b2'/>
    <pointer-type-def type-id='b48e67b2' size-in-bits='64' id='d42d1448'/>
    <pointer-type-def type-id='d42d1448' size-in-bits='64' id='64f71646'/>
    <qualified-type-def type-id='ae25f0b7' const='yes' id='dce12727'/>
    <pointer-type-def type-id='dce12727' size-in-bits='64' id='c3707977'/>
    <qualified-type-def type-id='c3707977' const='yes' id='a819ae24'/>
    <pointer-type-def type-id='a819ae24' size-in-bits='64' id='ae6d000a'/>
    <pointer-type-def type-id='95e97e5e' size-in-bits='64' id='7292109c'/>
    <pointer-type-def type-id='9834224d' size-in-bits='64' id='b369ebf8'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='nvt_machine_read' mangled-name='nvt_machine_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_machine_read@@NVTRANSCODE_0'>
      <parameter type-id='64f71646'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_machine_free' mangled-name='nvt_machine_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_machine_free@@NVTRANSCODE_0'>
      <parameter type-id='64f71646'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_capability_at' mangled-name='nvt_capability_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_capability_at@@NVTRANSCODE_0'>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='nvt_device_capability' mangled-name='nvt_device_capability' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_device_capability@@NVTRANSCODE_0'>
      <parameter type-id='94736967'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='7292109c'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_device_cuda_capability' mangled-name='nvt_device_cuda_capability' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_device_cuda_capability@@NVTRANSCODE_0'>
      <parameter type-id='94736967'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='7292109c'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/backend/reservation.c' language='LANG_C11'>
    <class-decl name='nvt_reservation' size-in-bits='128' is-struct='yes' visibility='default' id='f0c5c91a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='gpu' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='environment' type-id='13956559' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='nvt_config' type-id='1e74deaa' id='af060f3b'/>
    <typedef-decl name='nvt_reservation' type-id='f0c5c91a' id='65e77885'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='af060f3b' const='yes' id='41ff082b'/>
    <pointer-type-def type-id='41ff082b' size-in-bits='64' id='e5799993'/>
    <qualified-type-def type-id='65e77885' const='yes' id='16fe47b5'/>
    <pointer-type-def type-id='16fe47b5' size-in-bits='64' id='d14abf4d'/>
    <pointer-type-def type-id='d14abf4d' size-in-bits='64' id='dfab4f25'/>
    <class-decl name='nvt_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='1e74deaa'/>
    <function-decl name='nvt_reservation_take' mangled-name='nvt_reservation_take' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_reservation_take@@NVTRANSCODE_0'>
      <parameter type-id='e5799993'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='dfab4f25'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_reservation_release' mangled-name='nvt_reservation_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_reservation_release@@NVTRANSCODE_0'>
      <parameter type-id='dfab4f25'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/convert/importer.c' language='LANG_C11'>
    <enum-decl name='nvt_channels' id='9805665d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NVT_CHANNELS_RGB' value='0'/>
      <enumerator name='NVT_CHANNELS_BGR' value='1'/>
      <enumerator name='NVT_CHANNELS_GREY' value='2'/>
      <enumerator name='NVT_CHANNELS_YUYV' value='3'/>
      <enumerator name='NVT_CHANNELS_UYVY' value='4'/>
    </enum-decl>
    <enum-decl name='nvt_format' id='50469d9a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NVT_FORMAT_NV12' value='1'/>
      <enumerator name='NVT_FORMAT_P010' value='2'/>
      <enumerator name='NVT_FORMAT_YUV420' value='3'/>
      <enumerator name='NVT_FORMAT_YUV420_10' value='4'/>
      <enumerator name='NVT_FORMAT_YUV422' value='5'/>
      <enumerator name='NVT_FORMAT_YUV422_10' value='6'/>
      <enumerator name='NVT_FORMAT_YUV444' value='7'/>
      <enumerator name='NVT_FORMAT_YUV444_10' value='8'/>
      <enumerator name='NVT_FORMAT_YUV444_16' value='9'/>
      <enumerator name='NVT_FORMAT_VUYA' value='10'/>
      <enumerator name='NVT_FORMAT_RGBA' value='11'/>
      <enumerator name='NVT_FORMAT_BGRA' value='12'/>
      <enumerator name='NVT_FORMAT_RGB10A2' value='13'/>
      <enumerator name='NVT_FORMAT_GBR' value='14'/>
      <enumerator name='NVT_FORMAT_GBR_16' value='15'/>
    </enum-decl>
    <enum-decl name='nvt_memory' id='38d39bb6'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NVT_MEMORY_HOST' value='0'/>
      <enumerator name='NVT_MEMORY_PINNED' value='1'/>
      <enumerator name='NVT_MEMORY_CUDA' value='2'/>
    </enum-decl>
    <enum-decl name='nvt_sample_type' id='144683f8'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NVT_SAMPLE_UINT8' value='0'/>
      <enumerator name='NVT_SAMPLE_UINT16' value='1'/>
      <enumerator name='NVT_SAMPLE_INT16' value='2'/>
      <enumerator name='NVT_SAMPLE_INT32' value='3'/>
      <enumerator name='NVT_SAMPLE_INT64' value='4'/>
      <enumerator name='NVT_SAMPLE_FLOAT16' value='5'/>
      <enumerator name='NVT_SAMPLE_BFLOAT16' value='6'/>
      <enumerator name='NVT_SAMPLE_FLOAT32' value='7'/>
      <enumerator name='NVT_SAMPLE_FLOAT64' value='8'/>
    </enum-decl>
    <enum-decl name='nvt_side_type' id='7a541313'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NVT_SIDE_CAPTIONS' value='1'/>
      <enumerator name='NVT_SIDE_MASTERING_DISPLAY' value='2'/>
      <enumerator name='NVT_SIDE_LIGHT_LEVEL' value='3'/>
      <enumerator name='NVT_SIDE_USER_SEI' value='4'/>
      <enumerator name='NVT_SIDE_REGIONS' value='5'/>
      <enumerator name='NVT_SIDE_QP_MAP' value='6'/>
      <enumerator name='NVT_SIDE_LTR_MARK' value='7'/>
      <enumerator name='NVT_SIDE_LTR_USE' value='8'/>
    </enum-decl>
    <type-decl name='float' size-in-bits='32' id='a6c45d85'/>
    <array-type-def dimensions='1' type-id='95e97e5e' size-in-bits='128' id='2020bac4'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <class-decl name='nvt_array' size-in-bits='768' is-struct='yes' visibility='default' id='6596f491'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='29d4eb8c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='channels' type-id='46a94ba9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='width' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='height' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='row_stride' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='pixel_stride' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='channel_stride' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='black' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='white' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='deep' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='520'>
        <var-decl name='cuda' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='cuda_context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='cuda_device' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='cuda_stream' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_color' size-in-bits='128' is-struct='yes' visibility='default' id='1d7f06a3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='matrix' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='primaries' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='transfer' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='range' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_frame' is-declaration-only='yes' is-struct='yes' visibility='default' id='e4a74459'/>
    <class-decl name='nvt_frame_props' size-in-bits='320' is-struct='yes' visibility='default' id='da466c38'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pts' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='duration' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='opaque' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='flags' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='side_data' type-id='a08a2906' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_image' size-in-bits='512' is-struct='yes' visibility='default' id='8da40019'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='format' type-id='ed1dd026' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='width' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='height' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='planes' type-id='8da3b53c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='strides' type-id='2020bac4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_side_data' size-in-bits='256' is-struct='yes' visibility='default' id='88367e40'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='next' type-id='a08a2907' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='bdcb6b3f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='data' type-id='048fe7bc' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='nvt_array' type-id='6596f491' id='557dc152'/>
    <typedef-decl name='nvt_channels' type-id='9805665d' id='46a94ba9'/>
    <typedef-decl name='nvt_color' type-id='1d7f06a3' id='f9ccc10c'/>
    <typedef-decl name='nvt_format' type-id='50469d9a' id='ed1dd026'/>
    <typedef-decl name='nvt_frame' type-id='e4a74459' id='df19881a'/>
    <typedef-decl name='nvt_frame_props' type-id='da466c38' id='63039ad3'/>
    <typedef-decl name='nvt_image' type-id='8da40019' id='959ecbce'/>
    <typedef-decl name='nvt_importer' type-id='13ff2d0a' id='84224627'/>
    <typedef-decl name='nvt_memory' type-id='38d39bb6' id='6ca9b8c2'/>
    <typedef-decl name='nvt_release_fn' type-id='c5c76c9c' id='b71ab0df'/>
    <typedef-decl name='nvt_sample_type' type-id='144683f8' id='29d4eb8c'/>
    <typedef-decl name='nvt_side_data' type-id='88367e40' id='4c23b4cf'/>
    <typedef-decl name='nvt_side_type' type-id='7a541313' id='bdcb6b3f'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <array-type-def dimensions='1' type-id='ae3e8ca6' size-in-bits='256' id='8da3b53c'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='infinite' id='048fe7bc'>
      <subrange length='infinite' type-id='f0981eeb' id='031f2035'/>
    </array-type-def>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <qualified-type-def type-id='557dc152' const='yes' id='999b4ac2'/>
    <pointer-type-def type-id='999b4ac2' size-in-bits='64' id='b776eb38'/>
    <pointer-type-def type-id='df19881a' size-in-bits='64' id='fab012a1'/>
    <pointer-type-def type-id='fab012a1' size-in-bits='64' id='2e2d30d1'/>
    <pointer-type-def type-id='84224627' size-in-bits='64' id='7eccef28'/>
    <pointer-type-def type-id='7eccef28' size-in-bits='64' id='9e9c4026'/>
    <pointer-type-def type-id='b71ab0df' size-in-bits='64' id='45245dc4'/>
    <pointer-type-def type-id='88367e40' size-in-bits='64' id='a08a2907'/>
    <pointer-type-def type-id='4c23b4cf' size-in-bits='64' id='a08a2906'/>
    <pointer-type-def type-id='b96825af' size-in-bits='64' id='ae3e8ca6'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <class-decl name='nvt_importer' is-struct='yes' visibility='default' is-declaration-only='yes' id='13ff2d0a'/>
    <function-decl name='nvt_importer_create' mangled-name='nvt_importer_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_importer_create@@NVTRANSCODE_0'>
      <parameter type-id='9e9c4026'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_importer_destroy' mangled-name='nvt_importer_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_importer_destroy@@NVTRANSCODE_0'>
      <parameter type-id='9e9c4026'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_frame_import' mangled-name='nvt_frame_import' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_frame_import@@NVTRANSCODE_0'>
      <parameter type-id='7eccef28'/>
      <parameter type-id='b776eb38'/>
      <parameter type-id='2e2d30d1'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='src/core/config.c' language='LANG_C11'>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <pointer-type-def type-id='af060f3b' size-in-bits='64' id='eac89948'/>
    <pointer-type-def type-id='eac89948' size-in-bits='64' id='fbc97546'/>
    <function-decl name='nvt_config_create' mangled-name='nvt_config_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_config_create@@NVTRANSCODE_0'>
      <return type-id='eac89948'/>
    </function-decl>
    <function-decl name='nvt_config_copy' mangled-name='nvt_config_copy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_config_copy@@NVTRANSCODE_0'>
      <parameter type-id='e5799993'/>
      <return type-id='eac89948'/>
    </function-decl>
    <function-decl name='nvt_config_destroy' mangled-name='nvt_config_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_config_destroy@@NVTRANSCODE_0'>
      <parameter type-id='fbc97546'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_config_set' mangled-name='nvt_config_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_config_set@@NVTRANSCODE_0'>
      <parameter type-id='eac89948'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_config_add' mangled-name='nvt_config_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_config_add@@NVTRANSCODE_0'>
      <parameter type-id='eac89948'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_config_prefer' mangled-name='nvt_config_prefer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_config_prefer@@NVTRANSCODE_0'>
      <parameter type-id='eac89948'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_config_get' mangled-name='nvt_config_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_config_get@@NVTRANSCODE_0'>
      <parameter type-id='e5799993'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/core/options.c' language='LANG_C11'>
    <class-decl name='nvt_option' size-in-bits='320' is-struct='yes' visibility='default' id='b3cccba5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='values' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='initial' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='help' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='flags' type-id='f0981eec' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='nvt_option' type-id='b3cccba5' id='dcfce478'/>
    <qualified-type-def type-id='dcfce478' const='yes' id='8a671ca8'/>
    <pointer-type-def type-id='8a671ca8' size-in-bits='64' id='6251e0a6'/>
    <function-decl name='nvt_option_at' mangled-name='nvt_option_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_option_at@@NVTRANSCODE_0'>
      <parameter type-id='b59d7dce'/>
      <return type-id='6251e0a6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/core/preset.c' language='LANG_C11'>
    <class-decl name='nvt_preset' size-in-bits='192' is-struct='yes' visibility='default' id='10aca923'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='summary' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='text' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='nvt_preset' type-id='10aca923' id='4b5a748a'/>
    <qualified-type-def type-id='4b5a748a' const='yes' id='e5456bfa'/>
    <pointer-type-def type-id='e5456bfa' size-in-bits='64' id='bc48b870'/>
    <function-decl name='nvt_preset_at' mangled-name='nvt_preset_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_preset_at@@NVTRANSCODE_0'>
      <parameter type-id='b59d7dce'/>
      <return type-id='bc48b870'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/encoder/control.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='320' id='36c46961'>
      <subrange length='40' type-id='f0981eeb' id='8f80b239'/>
    </array-type-def>
    <type-decl name='short int' size-in-bits='16' id='95e97e60'/>
    <class-decl name='__pthread_internal_list' size-in-bits='128' is-struct='yes' visibility='default' id='0e01899c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='__prev' type-id='4d98cd5a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='__next' type-id='4d98cd5a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__pthread_mutex_s' size-in-bits='320' is-struct='yes' visibility='default' id='4c734837'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='__lock' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='__count' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='__owner' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='__nusers' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='__kind' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='__spins' type-id='95e97e60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='176'>
        <var-decl name='__elision' type-id='95e97e60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='__list' type-id='518fb49c' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_encoder' is-declaration-only='yes' is-struct='yes' visibility='default' id='d74ba644'/>
    <class-decl name='nvt_packet' size-in-bits='704' is-struct='yes' visibility='default' id='71681404'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='9f7200cf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pts' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='dts' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='duration' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='opaque' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='flags' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='type' type-id='a84c031d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='qp' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='temporal_layer' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='width' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='height' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='headers' type-id='9f7200cf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='headers_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__pthread_list_t' type-id='0e01899c' id='518fb49c'/>
    <typedef-decl name='nvt_cancel' type-id='9615cb7e' id='a0b7d407'/>
    <typedef-decl name='nvt_context' type-id='e522f2bf' id='31b3b0d0'/>
    <typedef-decl name='nvt_encoder' type-id='d74ba644' id='9c79e003'/>
    <typedef-decl name='nvt_instance' type-id='17e6b4c7' id='48cd3dd6'/>
    <typedef-decl name='nvt_packet' type-id='71681404' id='3385ce35'/>
    <typedef-decl name='pthread_mutex_t' type-id='70681f9b' id='7a6844eb'/>
    <union-decl name='pthread_mutex_t' size-in-bits='320' naming-typedef-id='7a6844eb' visibility='default' id='70681f9b'>
      <data-member access='public'>
        <var-decl name='__data' type-id='4c734837' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='__size' type-id='36c46961' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='__align' type-id='95e97e5f' visibility='default'/>
      </data-member>
    </union-decl>
    <pointer-type-def type-id='0e01899c' size-in-bits='64' id='4d98cd5a'/>
    <qualified-type-def type-id='3385ce35' const='yes' id='bc6a19e5'/>
    <pointer-type-def type-id='bc6a19e5' size-in-bits='64' id='6a06a0dd'/>
    <pointer-type-def type-id='6a06a0dd' size-in-bits='64' id='df6f64d5'/>
    <qualified-type-def type-id='b96825af' const='yes' id='2b61797f'/>
    <pointer-type-def type-id='2b61797f' size-in-bits='64' id='9f7200cf'/>
    <pointer-type-def type-id='31b3b0d0' size-in-bits='64' id='23d22527'/>
    <pointer-type-def type-id='9c79e003' size-in-bits='64' id='a882b812'/>
    <pointer-type-def type-id='48cd3dd6' size-in-bits='64' id='bb04847f'/>
    <class-decl name='nvt_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='1e74deab'/>
    <class-decl name='nvt_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='e522f2bf'/>
    <class-decl name='nvt_cancel' is-struct='yes' visibility='default' is-declaration-only='yes' id='9615cb7e'/>
    <function-decl name='nvt_encoder_request' mangled-name='nvt_encoder_request' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_request@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='f0981eec'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_headers' mangled-name='nvt_encoder_headers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_headers@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='df6f64d5'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_invalidate' mangled-name='nvt_encoder_invalidate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_invalidate@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_update' mangled-name='nvt_encoder_update' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_update@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='e5799993'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <class-decl name='nvt_instance' is-struct='yes' visibility='default' is-declaration-only='yes' id='17e6b4c7'/>
  </abi-instr>
  <abi-instr address-size='64' path='src/encoder/encoder.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='4096' id='9b924fd5'>
      <subrange length='512' type-id='f0981eeb' id='c11630dd'/>
    </array-type-def>
    <class-decl name='nvt_stats' size-in-bits='5056' is-struct='yes' visibility='default' id='e1ebfb77'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='backend' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='gpu' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='max_held' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='delay' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='reorder' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='queued' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='fallbacks' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='failovers' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='frames' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='packets' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='dropped' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='lost' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='average_qp' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='latency_p50_ms' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='latency_p99_ms' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='latency_max_ms' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='reason' type-id='9b924fd5' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='nvt_stats' type-id='e1ebfb77' id='1dfdc0c8'/>
    <qualified-type-def type-id='9c79e003' const='yes' id='8e767a33'/>
    <pointer-type-def type-id='8e767a33' size-in-bits='64' id='5d82355b'/>
    <qualified-type-def type-id='eac89948' const='yes' id='1c334d9b'/>
    <pointer-type-def type-id='1c334d9b' size-in-bits='64' id='15c34da3'/>
    <qualified-type-def type-id='a882b812' const='yes' id='26c67e9d'/>
    <pointer-type-def type-id='26c67e9d' size-in-bits='64' id='c1797a15'/>
    <pointer-type-def type-id='a882b812' size-in-bits='64' id='7dc80028'/>
    <pointer-type-def type-id='1dfdc0c8' size-in-bits='64' id='db53ae8f'/>
    <class-decl name='nvt_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='1e74deac'/>
    <function-decl name='nvt_encoder_create' mangled-name='nvt_encoder_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_create@@NVTRANSCODE_0'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='7dc80028'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_close' mangled-name='nvt_encoder_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_close@@NVTRANSCODE_0'>
      <parameter type-id='7dc80028'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_encoder_cancel' mangled-name='nvt_encoder_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_cancel@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_encoder_reset' mangled-name='nvt_encoder_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_reset@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_open_all' mangled-name='nvt_encoder_open_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_open_all@@NVTRANSCODE_0'>
      <parameter type-id='c1797a15'/>
      <parameter type-id='15c34da3'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_open' mangled-name='nvt_encoder_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_open@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='e5799993'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_fd' mangled-name='nvt_encoder_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_fd@@NVTRANSCODE_0'>
      <parameter type-id='5d82355b'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='nvt_encoder_stats' mangled-name='nvt_encoder_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_stats@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='db53ae8f'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_get' mangled-name='nvt_encoder_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_get@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/encoder/motion.c' language='LANG_C11'>
    <class-decl name='nvt_motion_field' size-in-bits='192' is-struct='yes' visibility='default' id='95694f95'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='block' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='columns' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rows' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='vectors' type-id='c1561ae4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_vector' size-in-bits='64' is-struct='yes' visibility='default' id='bc546aab'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='x' type-id='23bd8cb5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='y' type-id='23bd8cb5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='matched' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int16_t' type-id='95e97e60' id='03896e23'/>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='int16_t' type-id='03896e23' id='23bd8cb5'/>
    <typedef-decl name='nvt_motion' type-id='49cead76' id='b0be4cb3'/>
    <typedef-decl name='nvt_motion_field' type-id='95694f95' id='0fc16d58'/>
    <typedef-decl name='nvt_vector' type-id='bc546aab' id='bc4ffa56'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <qualified-type-def type-id='0fc16d58' const='yes' id='1e8fc608'/>
    <pointer-type-def type-id='1e8fc608' size-in-bits='64' id='3e54e786'/>
    <pointer-type-def type-id='3e54e786' size-in-bits='64' id='cba8b3c4'/>
    <qualified-type-def type-id='bc4ffa56' const='yes' id='8536d826'/>
    <pointer-type-def type-id='8536d826' size-in-bits='64' id='c1561ae4'/>
    <pointer-type-def type-id='b0be4cb3' size-in-bits='64' id='cec23a1c'/>
    <pointer-type-def type-id='cec23a1c' size-in-bits='64' id='b1c1a302'/>
    <class-decl name='nvt_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='1e74dead'/>
    <class-decl name='nvt_motion' is-struct='yes' visibility='default' is-declaration-only='yes' id='49cead76'/>
    <function-decl name='nvt_motion_open' mangled-name='nvt_motion_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_motion_open@@NVTRANSCODE_0'>
      <parameter type-id='e5799993'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b1c1a302'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_motion_estimate' mangled-name='nvt_motion_estimate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_motion_estimate@@NVTRANSCODE_0'>
      <parameter type-id='cec23a1c'/>
      <parameter type-id='fab012a1'/>
      <parameter type-id='fab012a1'/>
      <parameter type-id='cba8b3c4'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_motion_close' mangled-name='nvt_motion_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_motion_close@@NVTRANSCODE_0'>
      <parameter type-id='b1c1a302'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/encoder/packet.c' language='LANG_C11'>
    <function-decl name='nvt_packet_free' mangled-name='nvt_packet_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_packet_free@@NVTRANSCODE_0'>
      <parameter type-id='df6f64d5'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/encoder/pinned.c' language='LANG_C11'>
    <class-decl name='nvt_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='e522f2c0'/>
    <function-decl name='nvt_encoder_get_frame' mangled-name='nvt_encoder_get_frame' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_get_frame@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='2e2d30d1'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_pin' mangled-name='nvt_encoder_pin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_pin@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/encoder/send_receive.c' language='LANG_C11'>
    <function-decl name='nvt_encoder_send' mangled-name='nvt_encoder_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_send@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='fab012a1'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_drain' mangled-name='nvt_encoder_drain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_drain@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_encoder_receive' mangled-name='nvt_encoder_receive' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_encoder_receive@@NVTRANSCODE_0'>
      <parameter type-id='a882b812'/>
      <parameter type-id='df6f64d5'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/gpu/pin.c' language='LANG_C11'>
    <function-decl name='nvt_unpin' mangled-name='nvt_unpin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_unpin@@NVTRANSCODE_0'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/selftest/selftest.c' language='LANG_C11'>
    <enum-decl name='nvt_check_result' id='05b7c6d9'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NVT_CHECK_PASSED' value='0'/>
      <enumerator name='NVT_CHECK_FAILED' value='1'/>
      <enumerator name='NVT_CHECK_SKIPPED' value='2'/>
    </enum-decl>
    <class-decl name='nvt_check' size-in-bits='384' is-struct='yes' visibility='default' id='5df6ec74'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='gpu' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='codec' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='result' type-id='c911e235' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='detail' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='backend' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='nvt_check' type-id='5df6ec74' id='edc4669b'/>
    <typedef-decl name='nvt_check_fn' type-id='271afcc8' id='8f65d190'/>
    <typedef-decl name='nvt_check_result' type-id='05b7c6d9' id='c911e235'/>
    <qualified-type-def type-id='edc4669b' const='yes' id='48ce942b'/>
    <pointer-type-def type-id='48ce942b' size-in-bits='64' id='9e32fd93'/>
    <pointer-type-def type-id='8f65d190' size-in-bits='64' id='04e7df89'/>
    <class-decl name='nvt_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='1e74deae'/>
    <function-decl name='nvt_selftest' mangled-name='nvt_selftest' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_selftest@@NVTRANSCODE_0'>
      <parameter type-id='e5799993'/>
      <parameter type-id='04e7df89'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-type size-in-bits='64' id='271afcc8'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9e32fd93'/>
      <return type-id='c894953d'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='src/transcode/job.c' language='LANG_C11'>
    <class-decl name='nvt_change' size-in-bits='192' is-struct='yes' visibility='default' id='196de90c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='stream' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='message' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_job_ends' size-in-bits='512' is-struct='yes' visibility='default' id='be9fee12'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tracks' type-id='bcdeab05' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='track_count' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='write' type-id='2672e666' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='seekable' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='read' type-id='70fda23d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='progress' type-id='f9c80eda' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_output_report' size-in-bits='256' is-struct='yes' visibility='default' id='019b2d90'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='status' type-id='f18570eb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='message' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_report' size-in-bits='1088' is-struct='yes' visibility='default' id='2ec9112e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='input' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='output' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='finished' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='136'>
        <var-decl name='skipped' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='status' type-id='f18570eb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='message' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='backend' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='decoder' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='gpu' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='chunks' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='frames' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='position' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='duration' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='elapsed' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='fps' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='outputs' type-id='e5e5ed0e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='change_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='changes' type-id='f1b72da4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='nvt_track_info' size-in-bits='512' is-struct='yes' visibility='default' id='a8254bf8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='codec' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='time_base_num' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='time_base_den' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='headers' type-id='9f7200cf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='headers_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='sample_rate' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='channels' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='language' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='width' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='height' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='nvt_change' type-id='196de90c' id='d1a0d369'/>
    <typedef-decl name='nvt_job' type-id='803115ef' id='b3c38ea0'/>
    <typedef-decl name='nvt_job_ends' type-id='be9fee12' id='4af2e873'/>
    <typedef-decl name='nvt_output_report' type-id='019b2d90' id='006e8c23'/>
    <typedef-decl name='nvt_progress_fn' type-id='025159fe' id='5440ef27'/>
    <typedef-decl name='nvt_read_fn' type-id='50ec5301' id='eb6f9886'/>
    <typedef-decl name='nvt_report' type-id='2ec9112e' id='5cb08287'/>
    <typedef-decl name='nvt_track_info' type-id='a8254bf8' id='38de5c1d'/>
    <typedef-decl name='nvt_write_fn' type-id='001b6a6e' id='e93989dd'/>
    <qualified-type-def type-id='d1a0d369' const='yes' id='3a375399'/>
    <pointer-type-def type-id='3a375399' size-in-bits='64' id='5818c2c9'/>
    <qualified-type-def type-id='5818c2c9' const='yes' id='c5f83266'/>
    <pointer-type-def type-id='c5f83266' size-in-bits='64' id='f1b72da4'/>
    <qualified-type-def type-id='b3c38ea0' const='yes' id='5b5d4b30'/>
    <pointer-type-def type-id='5b5d4b30' size-in-bits='64' id='eddd39ee'/>
    <qualified-type-def type-id='4af2e873' const='yes' id='5cbd7123'/>
    <pointer-type-def type-id='5cbd7123' size-in-bits='64' id='0738f12b'/>
    <qualified-type-def type-id='006e8c23' const='yes' id='52da12b3'/>
    <pointer-type-def type-id='52da12b3' size-in-bits='64' id='064b46db'/>
    <qualified-type-def type-id='064b46db' const='yes' id='9fb63f50'/>
    <pointer-type-def type-id='9fb63f50' size-in-bits='64' id='e5e5ed0e'/>
    <qualified-type-def type-id='5cb08287' const='yes' id='605e36f7'/>
    <pointer-type-def type-id='605e36f7' size-in-bits='64' id='91505de7'/>
    <qualified-type-def type-id='38de5c1d' const='yes' id='c04ae02d'/>
    <pointer-type-def type-id='c04ae02d' size-in-bits='64' id='bcdeab05'/>
    <pointer-type-def type-id='b3c38ea0' size-in-bits='64' id='e9eb2387'/>
    <pointer-type-def type-id='e9eb2387' size-in-bits='64' id='ea292957'/>
    <pointer-type-def type-id='5440ef27' size-in-bits='64' id='f9c80eda'/>
    <pointer-type-def type-id='eb6f9886' size-in-bits='64' id='70fda23d'/>
    <pointer-type-def type-id='38de5c1d' size-in-bits='64' id='fe21435e'/>
    <pointer-type-def type-id='e93989dd' size-in-bits='64' id='2672e666'/>
    <class-decl name='nvt_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='1e74deaf'/>
    <class-decl name='nvt_job' is-struct='yes' visibility='default' is-declaration-only='yes' id='803115ef'/>
    <function-decl name='nvt_job_create' mangled-name='nvt_job_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_create@@NVTRANSCODE_0'>
      <parameter type-id='e5799993'/>
      <parameter type-id='ea292957'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_job_run' mangled-name='nvt_job_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_run@@NVTRANSCODE_0'>
      <parameter type-id='e9eb2387'/>
      <parameter type-id='f9c80eda'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_job_start' mangled-name='nvt_job_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_start@@NVTRANSCODE_0'>
      <parameter type-id='e9eb2387'/>
      <parameter type-id='0738f12b'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_job_send_frame' mangled-name='nvt_job_send_frame' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_send_frame@@NVTRANSCODE_0'>
      <parameter type-id='e9eb2387'/>
      <parameter type-id='fab012a1'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_job_send_packet' mangled-name='nvt_job_send_packet' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_send_packet@@NVTRANSCODE_0'>
      <parameter type-id='e9eb2387'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='6a06a0dd'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_job_drain' mangled-name='nvt_job_drain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_drain@@NVTRANSCODE_0'>
      <parameter type-id='e9eb2387'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_job_receive' mangled-name='nvt_job_receive' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_receive@@NVTRANSCODE_0'>
      <parameter type-id='e9eb2387'/>
      <parameter type-id='7292109c'/>
      <parameter type-id='df6f64d5'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_job_track' mangled-name='nvt_job_track' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_track@@NVTRANSCODE_0'>
      <parameter type-id='e9eb2387'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='fe21435e'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_job_fd' mangled-name='nvt_job_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_fd@@NVTRANSCODE_0'>
      <parameter type-id='eddd39ee'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='nvt_job_request_key_frame' mangled-name='nvt_job_request_key_frame' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_request_key_frame@@NVTRANSCODE_0'>
      <parameter type-id='e9eb2387'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_job_set_bitrate' mangled-name='nvt_job_set_bitrate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_set_bitrate@@NVTRANSCODE_0'>
      <parameter type-id='e9eb2387'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_job_cancel' mangled-name='nvt_job_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_cancel@@NVTRANSCODE_0'>
      <parameter type-id='e9eb2387'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_job_destroy' mangled-name='nvt_job_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_job_destroy@@NVTRANSCODE_0'>
      <parameter type-id='ea292957'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='001b6a6e'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9f7200cf'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='50ec5301'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='ae3e8ca6'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='025159fe'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='91505de7'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='src/core/error.c' language='LANG_C11'>
    <function-decl name='nvt_status_name' mangled-name='nvt_status_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_status_name@@NVTRANSCODE_0'>
      <parameter type-id='f18570eb'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/core/frame.c' language='LANG_C11'>
    <qualified-type-def type-id='df19881a' const='yes' id='679c7c0a'/>
    <pointer-type-def type-id='679c7c0a' size-in-bits='64' id='3b576660'/>
    <qualified-type-def type-id='959ecbce' const='yes' id='b567235e'/>
    <pointer-type-def type-id='b567235e' size-in-bits='64' id='055ccf9c'/>
    <function-decl name='nvt_frame_wrap' mangled-name='nvt_frame_wrap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_frame_wrap@@NVTRANSCODE_0'>
      <parameter type-id='055ccf9c'/>
      <parameter type-id='45245dc4'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='2e2d30d1'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_frame_wrap_cuda' mangled-name='nvt_frame_wrap_cuda' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_frame_wrap_cuda@@NVTRANSCODE_0'>
      <parameter type-id='055ccf9c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='45245dc4'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='2e2d30d1'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
    <function-decl name='nvt_frame_ref' mangled-name='nvt_frame_ref' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_frame_ref@@NVTRANSCODE_0'>
      <parameter type-id='fab012a1'/>
      <return type-id='fab012a1'/>
    </function-decl>
    <function-decl name='nvt_frame_unref' mangled-name='nvt_frame_unref' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_frame_unref@@NVTRANSCODE_0'>
      <parameter type-id='2e2d30d1'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_frame_image' mangled-name='nvt_frame_image' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_frame_image@@NVTRANSCODE_0'>
      <parameter type-id='3b576660'/>
      <return type-id='055ccf9c'/>
    </function-decl>
    <function-decl name='nvt_frame_set_time' mangled-name='nvt_frame_set_time' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_frame_set_time@@NVTRANSCODE_0'>
      <parameter type-id='fab012a1'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_frame_set_opaque' mangled-name='nvt_frame_set_opaque' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_frame_set_opaque@@NVTRANSCODE_0'>
      <parameter type-id='fab012a1'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_frame_set_flags' mangled-name='nvt_frame_set_flags' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_frame_set_flags@@NVTRANSCODE_0'>
      <parameter type-id='fab012a1'/>
      <parameter type-id='f0981eec'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_frame_add_side_data' mangled-name='nvt_frame_add_side_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_frame_add_side_data@@NVTRANSCODE_0'>
      <parameter type-id='fab012a1'/>
      <parameter type-id='bdcb6b3f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b369ebf8'/>
      <return type-id='f18570eb'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='src/core/log.c' language='LANG_C11'>
    <enum-decl name='nvt_log_level' id='6879efd0'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='NVT_LOG_WARNING' value='0'/>
      <enumerator name='NVT_LOG_NOTICE' value='1'/>
      <enumerator name='NVT_LOG_INFO' value='2'/>
      <enumerator name='NVT_LOG_DEBUG' value='3'/>
    </enum-decl>
    <typedef-decl name='nvt_log_fn' type-id='c7d390e8' id='9d8da5f2'/>
    <typedef-decl name='nvt_log_level' type-id='6879efd0' id='ddcfc3fc'/>
    <pointer-type-def type-id='9d8da5f2' size-in-bits='64' id='d3bf6a93'/>
    <function-decl name='nvt_set_log' mangled-name='nvt_set_log' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_set_log@@NVTRANSCODE_0'>
      <parameter type-id='d3bf6a93'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='nvt_capture_ffmpeg_log' mangled-name='nvt_capture_ffmpeg_log' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='nvt_capture_ffmpeg_log@@NVTRANSCODE_0'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='c7d390e8'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ddcfc3fc'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
