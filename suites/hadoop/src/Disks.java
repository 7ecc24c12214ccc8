import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The DataNode's storage, as a trial sees it from outside HDFS. */
final class Disks {
    private Disks() {}

    static long bytesInBlocks() {
        return bytesInBlocks(new File("service/disks"));
    }

    /** Unlike Files.walk, java.io.File lets a file vanish during the walk. */
    private static long bytesInBlocks(File file) {
        File[] children = file.listFiles();
        if (children == null) {
            return file.getName().matches("blk_\\d+") ? file.length() : 0;
        }
        long bytes = 0;
        for (File child : children) {
            bytes += bytesInBlocks(child);
        }
        return bytes;
    }

    /** What the kernel has read from devices for the DataNode, or 0 where it keeps no count. See proc_pid_io(5). */
    static long bytesFetched() throws IOException {
        Path counts = requireDataNode().resolve("io");
        if (!Files.isReadable(counts)) {
            return 0;
        }
        return Files.readAllLines(counts).stream().filter(line -> line.startsWith("read_bytes: "))
                .mapToLong(line -> Long.parseLong(line.split(" ")[1])).sum();
    }

    /** Returns its folder in /proc. */
    static Path requireDataNode() throws IOException {
        Path process = Path.of("/proc", Files.readString(Path.of("service", Site.DATANODE_PID)));
        if (!Files.exists(process)) {
            throw new IOException("the DataNode has ended");
        }
        return process;
    }
}
