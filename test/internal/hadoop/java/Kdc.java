package fedq.rig;

import java.io.File;
import java.util.Properties;
import org.apache.hadoop.minikdc.MiniKdc;

/** A Kerberos key distribution centre on loopback. */
public final class Kdc {
  private static MiniKdc kdc;

  private Kdc() {}

  public static void main(String[] args) throws Exception {
    Console.serve((operation, arguments) -> {
      if (operation.equals("start")) {
        Properties settings = MiniKdc.createConf();
        settings.setProperty(MiniKdc.KDC_BIND_ADDRESS, "127.0.0.1");
        settings.setProperty(MiniKdc.KDC_PORT, arguments.get("Port").asText());
        kdc = new MiniKdc(settings, new File(arguments.get("Folder").asText()));
        kdc.start();
        return new String[] {kdc.getRealm(), kdc.getKrb5conf().getAbsolutePath()};
      }
      kdc.createPrincipal(new File(arguments.get("Keytab").asText()),
          Console.JSON.treeToValue(arguments.get("Principals"), String[].class));
      return true;
    });
  }
}
