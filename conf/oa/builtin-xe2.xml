<?xml version="1.0"?>
<!--
  What Xe2 and Xe3 count: Lunar Lake, Battlemage and Panther Lake. They have no multiplexer to program.
  Each counter has an event selector, followed by a word of 0. That of PEC n is at 0x13000 + 8n below 32;
  the others have three, at 0x13300, 0x13500 and 0x13700, each plus 8(n - 32).
  The kernel keeps a configuration under its hw_config_guid: change that with any register.
-->
<metrics>
  <set symbol_name="Builtin" hw_config_guid="8d5caa03-8e9c-4e7e-8d2a-d6814d43127b">
    <counter symbol_name="GpuTime" data_type="uint64" units="ns"
             description="The time measured."
             equation="GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV"/>
    <counter symbol_name="GpuCoreClocks" data_type="uint64" units="cycles"
             description="Core clocks in that time."
             equation="GPU_CLOCK 0 READ"/>
    <counter symbol_name="AvgGpuCoreFrequency" data_type="uint64" units="hz"
             description="The mean core clock."
             equation="$GpuCoreClocks $GpuTimestampFrequency UMUL GPU_TIME 0 READ UDIV"/>
    <counter symbol_name="SlotsPerCount" data_type="uint64" units="number" availability="0"
             description="Xe2 counts thread slots in eights. Not published."
             equation="$GraphicsVersion 3000 ULT 7 UMUL 1 UADD"/>
    <counter symbol_name="BytesPerCount" data_type="uint64" units="number" availability="0"
             description="Xe2 counts bytes in twos. Not published."
             equation="$GraphicsVersion 3000 ULT 1 UADD"/>
    <counter symbol_name="GpuBusy" data_type="float" units="percent"
             description="Clocks with work."
             equation="PEC 32 READ 100 FMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="EuActive" data_type="float" units="percent"
             description="Clocks in which an EU executed."
             equation="PEC 24 READ $EuCoresTotalCount FDIV 100 FMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="EuStall" data_type="float" units="percent"
             description="Clocks in which all threads of an EU waited."
             equation="PEC 20 READ $EuCoresTotalCount FDIV 100 FMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="EuThreadOccupancy" data_type="float" units="percent"
             description="Thread slots in use."
             equation="PEC 14 READ $SlotsPerCount UMUL $EuThreadsCount FDIV
                       $EuCoresTotalCount FDIV 100 FMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="GPU_MEMORY_BYTE_READ" data_type="uint64" units="bytes"
             description="Read from memory."
             equation="PEC 57 READ $BytesPerCount UMUL"/>
    <counter symbol_name="GPU_MEMORY_BYTE_WRITE" data_type="uint64" units="bytes"
             description="Written to memory."
             equation="PEC 58 READ $BytesPerCount UMUL"/>
    <register_config type="OA">
      <!-- PEC0: thread groups -->
      <register address="0x13000" value="0x00001801"/>
      <register address="0x13004" value="0x00000000"/>
      <!-- PEC1: asynchronous thread groups -->
      <register address="0x13008" value="0x00001802"/>
      <register address="0x1300c" value="0x00000000"/>
      <!-- PEC14: occupancy -->
      <register address="0x13070" value="0x00000604"/>
      <register address="0x13074" value="0x00000000"/>
      <!-- PEC20: stall -->
      <register address="0x130a0" value="0x00000606"/>
      <register address="0x130a4" value="0x00000000"/>
      <!-- PEC24: active -->
      <register address="0x130c0" value="0x00000605"/>
      <register address="0x130c4" value="0x00000000"/>
      <!-- PEC32: busy -->
      <register address="0x13300" value="0x00005a00"/>
      <register address="0x13304" value="0x00000000"/>
      <register address="0x13500" value="0x00005a00"/>
      <register address="0x13504" value="0x00000000"/>
      <register address="0x13700" value="0x00005a00"/>
      <register address="0x13704" value="0x00000000"/>
      <!-- PEC33: as in Intel's sets -->
      <register address="0x13308" value="0x00004405"/>
      <register address="0x1330c" value="0x00000000"/>
      <register address="0x13508" value="0x00004405"/>
      <register address="0x1350c" value="0x00000000"/>
      <register address="0x13708" value="0x00004405"/>
      <register address="0x1370c" value="0x00000000"/>
      <!-- PEC34: as in Intel's sets -->
      <register address="0x13310" value="0x00006805"/>
      <register address="0x13314" value="0x00000000"/>
      <register address="0x13510" value="0x00006805"/>
      <register address="0x13514" value="0x00000000"/>
      <register address="0x13710" value="0x00006805"/>
      <register address="0x13714" value="0x00000000"/>
      <!-- PEC57: memory reads -->
      <register address="0x133c8" value="0x00005e0a"/>
      <register address="0x133cc" value="0x00000000"/>
      <register address="0x135c8" value="0x00005e0a"/>
      <register address="0x135cc" value="0x00000000"/>
      <register address="0x137c8" value="0x00005e0a"/>
      <register address="0x137cc" value="0x00000000"/>
      <!-- PEC58: memory writes -->
      <register address="0x133d0" value="0x00005e0b"/>
      <register address="0x133d4" value="0x00000000"/>
      <register address="0x135d0" value="0x00005e0b"/>
      <register address="0x135d4" value="0x00000000"/>
      <register address="0x137d0" value="0x00005e0b"/>
      <register address="0x137d4" value="0x00000000"/>
    </register_config>
    <register_config type="FLEX">
      <register address="0xe458" value="0x00000000"/>
    </register_config>
  </set>
</metrics>
