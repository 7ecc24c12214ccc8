from workloads import altered, failure

FEW = ("--set", "lab/throughput.workers=3")


def test_a_wrong_byte_on_the_second_disk_fails_the_check(packed):
    # IOzone itself would not look at this byte.
    spoil = "printf x | dd of=disks/1/worker-1 bs=1 seek=5000 conv=notrunc"
    altered(packed, "iozone", "run) run ;;", f"run) (run) && {spoil} ;;", "files.sh")
    assert "its check" in failure(packed, "throughput", *FEW, "--scratch", "two=a", "--scratch", "two=b")
    (log,) = packed.folder.glob("results/*/logs/*")
    assert "disks/1/worker-1 differ: " in log.read_text()


def test_workers_that_stop_early_give_no_figure(packed):
    # The limit kills each worker at its second record, and IOzone carries on without them.
    altered(packed, "iozone", "run) run ;;", "run) ulimit -c 0 -f 4096 && run ;;", "files.sh")
    altered(packed, "iozone", "-i 0 -i 1", "-i 0", "files.sh")
    assert "not all of IOzone's 3 workers" in failure(packed, "throughput", *FEW, "--set", "lab/throughput.mib=8")
