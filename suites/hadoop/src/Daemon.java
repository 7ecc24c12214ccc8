import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** Usage: Daemon namenode | Daemon datanode DISKS. Starts Hadoop's daemon on ports that the kernel chooses. */
final class Daemon {
    private Daemon() {}

    public static void main(String[] args) {
        try {
            if (args[0].equals("namenode")) {
                nameNode(Site.logIn());
            } else {
                dataNode(Site.logIn(), Integer.parseInt(args[1]));
            }
        } catch (Throwable cause) {
            Site.fail(cause);
        }
    }

    private static void nameNode(Configuration conf) throws Exception {
        // Formatting and starting both register the same metrics, which is otherwise an error in one JVM.
        DefaultMetricsSystem.setMiniClusterMode(true);
        NameNode.format(conf);
        NameNode node = NameNode.createNameNode(new String[0], conf);
        Site.publish(Site.NAMENODE_URI, "hdfs://127.0.0.1:" + node.getNameNodeAddress().getPort());
        // A DataNode can take blocks only after its first heartbeat, which is what reports its capacity.
        while (node.isInSafeMode() || node.getNamesystem().getCapacityTotal() == 0) {
            Thread.sleep(20);
        }
        System.out.println("HDFS is ready");
        node.join();
    }

    private static void dataNode(Configuration conf, int disks) throws Exception {
        Site.publish(Site.DATANODE_PID, ProcessHandle.current().pid());
        var folders = IntStream.range(0, disks).mapToObj(disk -> "file:///proc/self/cwd/disks/" + disk);
        conf.setStrings("dfs.datanode.data.dir", folders.toArray(String[]::new));
        Path uri = Path.of(Site.NAMENODE_URI);
        while (!Files.exists(uri)) {
            Thread.sleep(20);
        }
        conf.set("fs.defaultFS", Files.readString(uri));
        DataNode.createDataNode(new String[0], conf);
    }
}
