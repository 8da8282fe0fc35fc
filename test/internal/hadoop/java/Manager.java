package fedq.rig;

import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/** An unmodified ResourceManager, set up by the files on its classpath. */
public final class Manager {
  private Manager() {}

  public static void main(String[] args) throws Exception {
    Console.serve((operation, arguments) -> {
      ResourceManager manager = new ResourceManager();
      manager.init(new YarnConfiguration());
      manager.start();
      return true;
    });
  }
}
