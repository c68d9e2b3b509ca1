<?xml version="1.0"?>
<!--
  What Gen8 to Gen11, and DG2 to Arrow Lake, count without any multiplexer (NOA) programming.
  A0 to A6 have fixed meanings. The first flexible EU register puts active clocks in A7 and stalls in A8.
  The kernel keeps a configuration under its hw_config_guid: change that with any register.
-->
<metrics>
  <set symbol_name="Builtin" hw_config_guid="743c4c0d-a5fa-44f7-8d63-c979c653c93d">
    <counter symbol_name="GpuTime" data_type="uint64" units="ns"
             description="The time measured."
             equation="GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV"/>
    <counter symbol_name="GpuCoreClocks" data_type="uint64" units="cycles"
             description="Core clocks in that time."
             equation="GPU_CLOCK 0 READ"/>
    <counter symbol_name="AvgGpuCoreFrequency" data_type="uint64" units="hz"
             description="The mean core clock."
             equation="$GpuCoreClocks $GpuTimestampFrequency UMUL GPU_TIME 0 READ UDIV"/>
    <counter symbol_name="GpuBusy" data_type="float" units="percent"
             description="Clocks with render or compute work."
             equation="A 0 READ 100 FMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="VsThreads" data_type="uint64" units="threads"
             description="Vertex shader threads started."
             equation="A 1 READ"/>
    <counter symbol_name="CsThreads" data_type="uint64" units="threads"
             description="Compute shader threads started."
             equation="A 4 READ"/>
    <counter symbol_name="PsThreads" data_type="uint64" units="threads"
             description="Pixel shader threads started."
             equation="A 6 READ"/>
    <counter symbol_name="EuActive" data_type="float" units="percent"
             description="Clocks in which an EU executed."
             equation="A 7 READ $EuCoresTotalCount FDIV 100 FMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="EuStall" data_type="float" units="percent"
             description="Clocks in which all threads of an EU waited."
             equation="A 8 READ $EuCoresTotalCount FDIV 100 FMUL $GpuCoreClocks FDIV"/>
    <register_config type="FLEX">
      <register address="0xe458" value="0x00005004"/>
    </register_config>
  </set>
</metrics>
