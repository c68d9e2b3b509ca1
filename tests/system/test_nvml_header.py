"""Every declaration in the daemon's nvml.h against NVIDIA's own header, which gpu.mk fetches."""
import os
import re
import subprocess

from harness import ROOT

THEIRS = os.environ.get("HWMOND_NVML_HEADER") or ROOT / "build/nvml/nvml.h"
OURS = ROOT / "daemon/sources/gpu/nvml.h"

# Each entry is OURS=THEIRS, or one name for both.
STRUCTS = {
    "pci=PciInfo": "domain bus device ids=pciDeviceId address=busId",
    "utilization=Utilization": "gpu_percent=gpu memory_percent=memory",
    "memory_v1=Memory": "total used",
    "memory_v2=Memory_v2": "version total reserved used",
    "process_v1=ProcessInfo_v1": "pid memory_bytes=usedGpuMemory",
    "process_v2=ProcessInfo": "common.pid=pid common.memory_bytes=usedGpuMemory gpu_instance=gpuInstanceId",
    "process_sample=ProcessUtilizationSample":
        "pid time_us=timeStamp sm_percent=smUtil encoder_percent=encUtil decoder_percent=decUtil",
    "field=FieldValue": "id=fieldId scope=scopeId type=valueType result=nvmlReturn value",
    "event=EventData": "device type=eventType data=eventData",
    "attributes=DeviceAttributes":
        "multiprocessors=multiprocessorCount instance_slices=gpuInstanceSliceCount",
    "gpm_support=GpmSupport": "version supported=isSupportedDevice",
    "gpm_metric=GpmMetric": "id=metricId result=nvmlReturn value",
    "gpm_query=GpmMetricsGet": "version count=numMetrics older=sample1 newer=sample2 metrics[1]",
    "licence=GridLicensableFeature": "licensed=featureState",
    "licences=GridLicensableFeatures":
        "needed=isGridLicenseSupported count=licensableFeaturesCount items=gridLicensableFeatures",
}
# By the start of NVIDIA's name.
CONSTANTS = {
    "NVML_": """OK=SUCCESS GRAPHICS_CLOCK=CLOCK_GRAPHICS SHADER_CLOCK=CLOCK_SM MEMORY_CLOCK=CLOCK_MEM
        DIE_SENSOR=TEMPERATURE_GPU PCIE_SENT=PCIE_UTIL_TX_BYTES PCIE_RECEIVED=PCIE_UTIL_RX_BYTES
        VALUE_UNSIGNED=VALUE_TYPE_UNSIGNED_INT VALUE_LONG=VALUE_TYPE_UNSIGNED_LONG
        VALUE_LONG_LONG=VALUE_TYPE_UNSIGNED_LONG_LONG ECC_CORRECTED=MEMORY_ERROR_TYPE_CORRECTED
        ECC_UNCORRECTED=MEMORY_ERROR_TYPE_UNCORRECTED ECC_SINCE_LOAD=VOLATILE_ECC MIG_ON=DEVICE_MIG_ENABLE
        UUID_SIZE=DEVICE_UUID_V2_BUFFER_SIZE VERSION_SIZE=SYSTEM_DRIVER_VERSION_BUFFER_SIZE
        GPM_VERSION=GPM_METRICS_GET_VERSION GPM_VERSION=GPM_SUPPORT_VERSION""",
    "NVML_ERROR_": """UNSUPPORTED=NOT_SUPPORTED DENIED=NO_PERMISSION TOO_SMALL=INSUFFICIENT_SIZE TIMEOUT
        NO_SUCH_THING=NOT_FOUND NO_DRIVER=DRIVER_NOT_LOADED NO_FUNCTION=FUNCTION_NOT_FOUND IN_USE
        GPU_LOST=GPU_IS_LOST NEEDS_RESET=RESET_REQUIRED VERSION_MISMATCH=LIB_RM_VERSION_MISMATCH""",
    "NVML_FI_DEV_": """FIELD_RETIRED_CORRECTED=RETIRED_SBE FIELD_RETIRED_UNCORRECTED=RETIRED_DBE
        FIELD_RETIRED_PENDING=RETIRED_PENDING FIELD_LINK_FLIT_CRC=NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL
        FIELD_LINK_DATA_CRC=NVLINK_CRC_DATA_ERROR_COUNT_TOTAL FIELD_MEMORY_CELSIUS=MEMORY_TEMP
        FIELD_LINK_RECOVERIES=NVLINK_RECOVERY_ERROR_COUNT_TOTAL FIELD_ENERGY_MJ=TOTAL_ENERGY_CONSUMPTION
        FIELD_PCIE_REPLAYS=PCIE_REPLAY_COUNTER FIELD_LINK_SENT_KIB=NVLINK_THROUGHPUT_DATA_TX
        FIELD_LINK_RECEIVED_KIB=NVLINK_THROUGHPUT_DATA_RX""",
    "NVML_GPM_METRIC_": """GPM_BUSY=GRAPHICS_UTIL GPM_SM_ACTIVE=SM_UTIL GPM_SM_OCCUPANCY=SM_OCCUPANCY
        GPM_INTEGER=INTEGER_UTIL GPM_TENSOR=ANY_TENSOR_UTIL GPM_MEMORY=DRAM_BW_UTIL GPM_FP64=FP64_UTIL
        GPM_FP32=FP32_UTIL GPM_FP16=FP16_UTIL GPM_PCIE_SENT=PCIE_TX_PER_SEC GPM_PCIE_RECEIVED=PCIE_RX_PER_SEC
        GPM_LINK_RECEIVED=NVLINK_TOTAL_RX_PER_SEC GPM_LINK_SENT=NVLINK_TOTAL_TX_PER_SEC""",
    "nvmlClocksThrottleReason": """POWER_CAP=SwPowerCap HARDWARE_SLOWDOWN=HwSlowdown SYNC_BOOST=SyncBoost
        SOFTWARE_THERMAL=SwThermalSlowdown HARDWARE_THERMAL=HwThermalSlowdown
        POWER_BRAKE=HwPowerBrakeSlowdown""",
    "nvml": "MEMORY_V2=Memory_v2 EVENT_XID=EventTypeXidCriticalError",
}
ONLY_IN_COMMENTS = {"XID_UNKNOWN": "999 for unknown Xid", "ALL_LINKS": "UINT_MAX returns aggregate"}


def pairs(text):
    return [(word.split("=")[0], word.split("=")[-1]) for word in text.split()]


def test_structs_and_constants_are_nvidias():
    checks = [f"(long long)NVML_{ours} == (long long){prefix}{theirs}"
              for prefix, text in CONSTANTS.items() for ours, theirs in pairs(text)]
    for names, members in STRUCTS.items():
        ours, theirs = "struct nvml_{} nvml{}_t".format(*names.split("=")).rsplit(" ", 1)
        checks.append(f"sizeof({ours}) {'>=' if 'query' in ours else '=='} sizeof({theirs})")
        for a, b in pairs(members):
            checks.append(f"offsetof({ours}, {a}) == offsetof({theirs}, {b})")
            checks.append(f"sizeof((({ours} *)0)->{a}) == sizeof((({theirs} *)0)->{b})")
    source = f'#include <stddef.h>\n#include "{THEIRS}"\n#include "{OURS}"\n'
    source += "".join(f'_Static_assert({check}, "{check}");\n' for check in checks)
    subprocess.run(["cc", "-fsyntax-only", "-x", "c", "-"], input=source, text=True, check=True)


def test_no_declaration_is_left_unchecked():
    text = OURS.read_text()
    assert set(re.findall(r"^struct nvml_(\w+) \{", text, re.M)) == {name.split("=")[0] for name in STRUCTS}
    checked = {ours for words in CONSTANTS.values() for ours, _ in pairs(words)}
    assert set(re.findall(r"\bNVML_(\w+)", text)) == {*checked, *ONLY_IN_COMMENTS, "CALL"}


def test_symbols_and_commented_values_are_in_nvidias_header():
    with open(THEIRS, errors="replace") as header:
        text = header.read()
    symbols = set(re.findall(r'"(nvml\w+)"', OURS.with_name("nvml_library.c").read_text()))
    assert len(symbols) > 50 and symbols <= set(re.findall(r"DECLDIR\W+(?:char\W+)?(nvml\w+)", text))
    assert all(words in text for words in ONLY_IN_COMMENTS.values())
