import os
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from descriptors import listeners, open_files
from support import wait_for
from workloads import SMOKE, altered, failure, log_of

TRIAL = '*) become_java 512m Trial "$@" ;;'
# A new network starts with these, whatever the host has set.
CHOSEN_BY_THE_KERNEL = range(32768, 61000)


def processes(scratch):
    """The command lines of all that runs for a benchmark, by pid. Each has its HOME in the scratch folder."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"HOME={scratch}/".encode() in (process / "environ").read_bytes():
                found[int(process.name)] = (process / "cmdline").read_text().split("\0")
    return found


def writing_blocks(disk):
    """Only the measured files have blocks of more than 8 MiB."""
    with suppress(FileNotFoundError):
        return any(block.stat().st_size > 2**23 for block in disk.rglob("blk_*"))
    return False


@contextmanager
def in_the_middle_of_dfsio(packed, scratch):
    """Gives mitpack's process and the JVMs' pids, once each of two disks has data."""
    disks = [scratch / "first, of two", scratch / "100% second"]
    options = [word for disk in disks for word in ("--scratch", f"two={disk}")]
    options += ["--set", "hadoop/dfsio-write.mib=1024"]

    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with packed.start("run", "hadoop/dfsio-write", *SMOKE, *options, preexec_fn=heed_ctrl_c) as mitpack:
        try:
            wait_for(lambda: mitpack.poll() is not None or all(map(writing_blocks, disks)))
            assert mitpack.poll() is None, mitpack.communicate()
            jvms = {pid: words for pid, words in processes(scratch).items() if words[0].endswith("/java")}
            yield mitpack, {words[words.index("-cp") + 3]: pid for pid, words in jvms.items()}
        finally:
            mitpack.terminate()
    assert processes(scratch) == {}
    assert [left for disk in disks for left in disk.iterdir()] == []


def test_hadoop_keeps_to_its_own_network_and_scratch_and_ctrl_c_leaves_nothing(packed, tmp_path):
    def litter():
        return {
            path for name in ("hadoop*", "hsperfdata_*/*", ".java_pid*", "jetty*") for path in Path("/tmp").glob(name)
        }

    before = litter()
    with in_the_middle_of_dfsio(packed, tmp_path / "scratch") as (mitpack, jvms):
        addresses = {role: [address.split(":") for address in listeners(pid)] for role, pid in jvms.items()}
        written = {file for pid in jvms.values() for file, writable in open_files(pid).items() if writable}
        networks = {Path(f"/proc/{pid}/ns/net").readlink() for pid in jvms.values()}
        during = litter()
        mitpack.send_signal(signal.SIGINT)
        mitpack.communicate()
    assert mitpack.returncode == 130
    assert {role: len(found) for role, found in addresses.items()} == {"namenode": 2, "datanode": 4, "write": 0}
    assert len(networks) == 1
    assert Path("/proc/self/ns/net").readlink() not in networks
    for host, port in addresses["namenode"] + addresses["datanode"]:
        assert host == "0100007F"
        assert int(port, 16) in CHOSEN_BY_THE_KERNEL
    stored = [file for file in written if file.startswith("/") and not file.endswith("/dev/null")]
    assert {f"{tmp_path}/scratch/" in file for file in stored} == {True}, stored
    assert during | litter() <= before


def test_a_datanode_that_dies_fails_the_trial_and_leaves_nothing(packed, tmp_path):
    with in_the_middle_of_dfsio(packed, tmp_path / "scratch") as (mitpack, jvms):
        os.kill(jvms["datanode"], signal.SIGKILL)
        mitpack.communicate()
    (trial,) = packed.stored()["trials"]
    assert (mitpack.returncode, trial["samples"]) == (1, [])
    assert "its service ended" in trial["reason"]


def test_files_that_do_not_hold_what_was_written_fail(packed):
    # With this TestDFSIO stores other bytes, and still reports the full size.
    codec = '<property name="test.io.compression.class" value="org.apache.hadoop.io.compress.DefaultCodec"/>'
    altered(packed, "hadoop", "</configuration>", f"{codec}</configuration>", "conf/mapred-site.xml")
    assert "exit status 1" in failure(packed, "dfsio-write")
    assert "does not hold what TestDFSIO writes" in log_of(packed)


def test_a_write_leaves_no_block_and_its_report_must_be_whole(packed):
    count = "echo blocks left: $(find -L service/disks -name 'blk_*[0-9]' | wc -l)"
    altered(
        packed, "hadoop", TRIAL, f'*) become_java 512m Trial "$@" | head -c -3 >cut; {count}; cat cut ;;', "steps.sh"
    )
    assert "'Test exec time sec'" in failure(packed, "dfsio-write")
    assert "blocks left: 0\n" in log_of(packed)


def test_only_a_cached_read_is_warned_of_and_a_spoilt_block_fails(packed):
    read = '(become_java 512m Trial "$@"); echo next'
    spoil = "find -L service/disks -name 'blk_*' -size +1M -exec sh -c 'printf x 1<>\"$0\"' {} ';'"
    altered(packed, "hadoop", TRIAL, f"*) {read}; {read}; {spoil}; {read} ;;", "steps.sh")
    assert "exit status 1" in failure(packed, "dfsio-read")
    evicted, cached, spoilt = log_of(packed).split("next\n")
    assert ("Test exec time" in evicted, "mitpack warning" in evicted) == (True, False)
    assert "may have come from a cache" in cached
    assert ("Test exec time" in spoilt, "Checksum" in spoilt) == (False, True)
