<?xml version="1.0"?>
<!--
  What Tiger Lake to Raptor Lake, and DG1, count without any multiplexer (NOA) programming.
  A0 to A6 have fixed meanings. Each EU event takes four flexible counters, which are added up.
  The NOA block only switches the unit's inputs on, and the OA block opens its start triggers.
  The kernel keeps a configuration under its hw_config_guid: change that with any register.
-->
<metrics>
  <set symbol_name="Builtin" hw_config_guid="53f8e870-d539-4d1f-bcfe-540752b049e6">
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
             equation="A 7 READ A 8 READ UADD A 9 READ UADD A 10 READ UADD
                       $EuCoresTotalCount FDIV 100 FMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="EuStall" data_type="float" units="percent"
             description="Clocks in which all threads of an EU waited."
             equation="A 11 READ A 12 READ UADD A 13 READ UADD A 14 READ UADD
                       $EuCoresTotalCount FDIV 100 FMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="EuThreadOccupancy" data_type="float" units="percent"
             description="Thread slots in use."
             equation="A 15 READ A 16 READ UADD A 17 READ UADD A 18 READ UADD 8 UMUL $EuThreadsCount FDIV
                       $EuCoresTotalCount FDIV 100 FMUL $GpuCoreClocks FDIV"/>
    <register_config type="NOA">
      <register address="0xd04" value="0x00000200"/>
      <register address="0x9840" value="0x00000000"/>
    </register_config>
    <register_config type="OA">
      <register address="0xd920" value="0x00000000"/>
      <register address="0xd900" value="0x00000000"/>
      <register address="0xd904" value="0x00800000"/>
      <register address="0xd910" value="0x00000000"/>
      <register address="0xd914" value="0x00800000"/>
      <register address="0xdc40" value="0x00000000"/>
    </register_config>
    <register_config type="FLEX">
      <register address="0xe458" value="0x00804704"/>
      <register address="0xe558" value="0x00a04904"/>
      <register address="0xe658" value="0x00805705"/>
      <register address="0xe758" value="0x00a05905"/>
      <register address="0xe45c" value="0x00808708"/>
      <register address="0xe55c" value="0x00a08908"/>
    </register_config>
  </set>
</metrics>
