"""Fetches the named metrics from the local pmcd once a second, over one connection."""
import ctypes
import sys
import time

PM_CONTEXT_HOST = 1


def main(names: list[str]) -> None:
    pcp = ctypes.CDLL("libpcp.so.3")
    ids, result = (ctypes.c_uint * len(names))(), ctypes.c_void_p()
    if pcp.pmNewContext(PM_CONTEXT_HOST, b"unix:/run/pcp/pmcd.socket") < 0:
        sys.exit("cannot connect to pmcd")
    texts = (ctypes.c_char_p * len(names))(*map(str.encode, names))
    if pcp.pmLookupName(len(names), texts, ids) != len(names):
        sys.exit("pmcd does not know every metric")
    for second in range(3600):
        if pcp.pmFetch(len(names), ids, ctypes.byref(result)) < 0:
            sys.exit("pmcd does not answer")
        pcp.pmFreeResult(result)
        if second == 0:
            print("fetched", flush=True)
        time.sleep(1 - (time.time() - 0.75) % 1)


if __name__ == "__main__":
    main(sys.argv[1:])
