"""
What each platform's PMUs publish in sysfs, as far as hwmond uses it: bit layouts and aliases, from the
drivers in arch/x86/events/. A name that ends in _N stands for several numbered boxes.
"""

# One model of each platform: vendor, family, model, stepping.
MODELS = {
    **{name: ("GenuineIntel", 6, model, 1) for name, model in dict(
        HSX=0x3f, BDX=0x4f, SKX=0x55, ICX=0x6a, SPR=0x8f, EMR=0xcf, GNR=0xad, SRF=0xaf, SKL=0x9e, TGL=0x8c,
        ADL=0x97, ADLN=0xbe, MTL=0xaa).items()},
    "CLX": ("GenuineIntel", 6, 0x55, 7),
    "ZEN2": ("AuthenticAMD", 0x17, 0x31, 0),
    "ZEN3": ("AuthenticAMD", 0x19, 0x01, 1),
    "ZEN4": ("AuthenticAMD", 0x19, 0x11, 1),
    "ZEN5": ("AuthenticAMD", 0x1a, 0x02, 1),
}
CLIENTS = ("SKL", "TGL", "ADL", "ADLN", "MTL")
EVERYTHING = {"core.topdown": "yes", "uncore.ddio": "yes", "uncore.numa": "yes", "uncore.optane": "yes",
              "uncore.pcie_ports": "yes"}


def layout(event="0-7", umask="8-15", **fields):
    return {name: bits if ":" in bits else f"config:{bits}"
            for name, bits in {"event": event, "umask": umask, **fields}.items() if bits}


def lines(**aliases):
    """Aliases that count 64-byte lines, with a scale to MiB."""
    return {**aliases, **{f"{name}.scale": "6.103515625e-5" for name in aliases}}


INTEL_FORMAT = layout()
SKX_IIO_FORMAT = layout(ch_mask="36-43", fc_mask="44-46")
MSR_ALIASES = {"tsc": "event=0", "aperf": "event=1", "mperf": "event=2"}
RAPL_ALIASES = {"energy-pkg": "event=2", "energy-pkg.scale": 2**-32, "energy-psys": "event=5",
                "energy-psys.scale": 2**-32}
CORE_FORMAT = layout(edge="18", cmask="24-31")
CORE_ALIASES = {"cpu-cycles": "event=0x3c", "instructions": "event=0xc0", "branch-misses": "event=0xc5",
                "cache-references": "event=0x2e,umask=0x4f", "cache-misses": "event=0x2e,umask=0x41"}

OLD_CORE = {**CORE_FORMAT, "any": "config:21"}, CORE_ALIASES
BIG_CORE = CORE_FORMAT, {**CORE_ALIASES, "slots": "event=0x00,umask=0x4", **{
    f"topdown-{name}": f"event=0x00,umask={0x80 + number:#x}"
    for number, name in enumerate(("retiring", "bad-spec", "fe-bound", "be-bound"))}}


def small_core(retiring):
    codes = {"retiring": retiring, "fe-bound": 0x71, "bad-spec": 0x73, "be-bound": 0x74}
    return CORE_FORMAT, {**CORE_ALIASES, **{f"topdown-{name}": f"event={code:#x},umask=0x0"
                                            for name, code in codes.items()}}


X86 = {"msr": (layout("0-63", None), MSR_ALIASES), "power": (layout(umask=None), RAPL_ALIASES)}
INTEL = {**X86, "cstate_core": (layout("0-63", None), {"c6-residency": "event=2"}),
         "cstate_pkg": (layout("0-63", None), {"c2-residency": "event=0"})}
HASWELL = {**INTEL, "cpu": OLD_CORE, "uncore_imc_N": (layout(), {}), "uncore_qpi_N": (layout("0-7,21"), {})}
SKYLAKE = {
    **INTEL, "cpu": OLD_CORE, "uncore_imc_N": (layout(), {}), "uncore_iio_N": (SKX_IIO_FORMAT, {}),
    "uncore_upi_N": (layout(umask="8-15,32-43,45-55"), {}),
    "uncore_cha_N": (layout(filter_rem="config1:32", filter_loc="config1:33", filter_nm="config1:36",
                            filter_not_nm="config1:37", filter_opc0="config1:41-50"), {})}
ICE_LAKE = {
    **INTEL, "cpu": BIG_CORE, "uncore_imc_N": (layout(), {}),
    "uncore_upi_N": (layout(umask="8-15,32-55"), {}),
    "uncore_iio_N": (layout(ch_mask="36-47", fc_mask="48-50"), {}),
    "uncore_cha_N": (layout(umask="8-15,32-57"), {})}
RAPIDS = {**ICE_LAKE, "uncore_imc_N": (layout(umask="8-15,32-55"), {}),
          "uncore_cha_N": (layout(umask="8-15,32-63"), {})}
CLIENT = {**INTEL, "uncore_imc_free_running_N": (
    layout(), lines(data_read="event=0xff,umask=0x20", data_write="event=0xff,umask=0x30"))}
OLD_ZEN = {
    **X86, "amd_l3": (layout(), {}), "amd_df": (layout("0-7,32-35,59-60"), {}),
    "cpu": (layout("0-7,32-35"), {"cpu-cycles": "event=0x76", "instructions": "event=0xc0",
                                  "branch-misses": "event=0xc3", "cache-misses": "event=0x64,umask=0x09"})}
NEW_ZEN = {**OLD_ZEN, "amd_df": (layout("0-7,32-37", "8-15,24-27"), {}),
           "amd_umc_N": (layout(umask=None, rdwrmask="8-9"), {})}

# For each kind of PMU, its format files and its aliases.
PLATFORMS = {
    "HSX": HASWELL, "BDX": HASWELL, "SKX": SKYLAKE, "CLX": SKYLAKE, "ICX": ICE_LAKE,
    "SPR": RAPIDS, "EMR": RAPIDS, "GNR": RAPIDS, "SRF": {**RAPIDS, "cpu": small_core(0x72)},
    "SKL": {**INTEL, "cpu": OLD_CORE,
            "uncore_imc": (layout(umask=None), lines(data_reads="event=0x01", data_writes="event=0x02"))},
    "TGL": {**CLIENT, "cpu": BIG_CORE},
    "ADL": {**CLIENT, "cpu_core": BIG_CORE, "cpu_atom": small_core(0xc2)},
    "ADLN": {**CLIENT, "cpu": small_core(0xc2)},
    "MTL": {**CLIENT, "cpu_core": BIG_CORE, "cpu_atom": small_core(0x72)},
    "ZEN2": OLD_ZEN, "ZEN3": OLD_ZEN, "ZEN4": NEW_ZEN, "ZEN5": NEW_ZEN,
}
