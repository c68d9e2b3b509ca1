<?xml version="1.0"?>
<!--
  What Gen8 to Gen11, and DG2 to Arrow Lake, count without any multiplexer (NOA) programming.
  A0 to A6 have fixed meanings. The first flexible EU register puts active clocks in A7 and stalls in A8.
  The NOA block only switches the unit's inputs on, and the OA block opens its start triggers.
  Of the blocks of one type, the last that is available counts.
  The kernel keeps a configuration under its hw_config_guid: change that with any register.
-->
<metrics>
  <set symbol_name="Builtin" hw_config_guid="10f29643-5d0d-45bc-9f1c-6396b0e7465b">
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
    <!-- Gen8 and Gen9 -->
    <register_config type="NOA">
      <register address="0x9840" value="0x00000080"/>
    </register_config>
    <register_config type="OA">
      <register address="0x2710" value="0x00000000"/>
      <register address="0x2714" value="0x00800000"/>
      <register address="0x2720" value="0x00000000"/>
      <register address="0x2724" value="0x00800000"/>
      <register address="0x2740" value="0x00000000"/>
    </register_config>
    <!-- Gen11 -->
    <register_config type="NOA" availability="$GraphicsVersion 1100 UGTE">
      <register address="0xd04" value="0x00000200"/>
      <register address="0x9840" value="0x00000000"/>
    </register_config>
    <!-- DG2 to Arrow Lake -->
    <register_config type="NOA" availability="$GraphicsVersion 1255 UGTE">
      <register address="0xd04" value="0x00000200"/>
    </register_config>
    <register_config type="OA" availability="$GraphicsVersion 1255 UGTE">
      <register address="0xd920" value="0x00000000"/>
      <register address="0xd900" value="0x00000000"/>
      <register address="0xd904" value="0x00800000"/>
      <register address="0xd910" value="0x00000000"/>
      <register address="0xd914" value="0x00800000"/>
      <register address="0xdc40" value="0x00000000"/>
      <register address="0xdd40" value="0x00000000"/>
      <register address="0x2b2c" value="0x00000000"/>
    </register_config>
    <!-- Ponte Vecchio -->
    <register_config type="OA" availability="$GraphicsVersion 1260 ==">
      <register address="0xd920" value="0x00000000"/>
      <register address="0xd900" value="0x00000000"/>
      <register address="0xd904" value="0x00800000"/>
      <register address="0xd910" value="0x00000000"/>
      <register address="0xd914" value="0x00800000"/>
      <register address="0xdc40" value="0x00000000"/>
      <register address="0x2b2c" value="0x00000000"/>
    </register_config>
    <register_config type="FLEX">
      <register address="0xe458" value="0x00005004"/>
    </register_config>
  </set>
</metrics>
