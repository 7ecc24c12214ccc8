import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.security.UserGroupInformation;

/** What the daemons and their client agree on. */
final class Site {
    /** Files in the service's folder. */
    static final String NAMENODE_URI = "namenode.uri";
    static final String DATANODE_PID = "datanode.pid";

    private Site() {}

    /** The settings in conf/, as a fixed user: Hadoop's own login fails for a uid that has no passwd entry. */
    static Configuration logIn() {
        Configuration conf = new HdfsConfiguration();
        UserGroupInformation.setConfiguration(conf);
        UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser("mitpack"));
        return conf;
    }

    /** Whoever finds the file finds all of it. */
    static void publish(String name, Object value) throws IOException {
        Files.move(Files.writeString(Path.of(name + ".new"), value.toString()), Path.of(name));
    }

    /** Ends the process also when Hadoop's threads are still running, which a main method's return would not. */
    static void fail(Throwable cause) {
        cause.printStackTrace();
        Runtime.getRuntime().halt(1);
    }
}
