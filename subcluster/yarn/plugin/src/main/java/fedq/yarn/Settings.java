package fedq.yarn;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;

/** The plug-in's keys in one configuration. A bad value never stops the RM: it is reported, and its default is used. */
final class Settings {
  static final String ADDRESS = "fedq.agent.address";
  static final String SECRET_FILE = "fedq.agent.secret-file";
  static final String TIMEOUT = "fedq.agent.timeout";
  static final String FALLBACK_POLICIES = "fedq.fallback.policies";
  static final String FALLBACK_DELAY = "fedq.fallback.delay";
  static final String FALLBACK_ORDERING = "fedq.fallback.ordering-policy";

  /** The planners calculate once a second, and should have fresh figures each time. */
  private static final long LONGEST_INTERVAL_MILLIS = 1000;
  private static final int DEFAULT_PORT = 7602;

  final Configuration source;
  final long intervalMillis;
  final long timeoutMillis;
  final long fallbackDelayMillis;
  final List<String> monitorPolicies;
  final List<String> fallbackPolicies;
  final String fallbackOrdering;
  /** What is wrong, by key. */
  final Map<String, String> faults = new HashMap<>();

  Settings(Configuration source) {
    this.source = source;
    intervalMillis = Math.max(1, Math.min(LONGEST_INTERVAL_MILLIS,
        millis(CapacitySchedulerConfiguration.PREEMPTION_MONITORING_INTERVAL, LONGEST_INTERVAL_MILLIS)));
    timeoutMillis = millis(TIMEOUT, TimeUnit.SECONDS.toMillis(3));
    fallbackDelayMillis = millis(FALLBACK_DELAY, TimeUnit.MINUTES.toMillis(5));
    monitorPolicies = Arrays.asList(source.getTrimmedStrings(YarnConfiguration.RM_SCHEDULER_MONITOR_POLICIES));
    fallbackPolicies = Arrays.asList(source.getTrimmedStrings(FALLBACK_POLICIES));
    fallbackOrdering = source.getTrimmed(FALLBACK_ORDERING, "");
    try {
      FederatedQueueOrder.newStockOrder(fallbackOrdering);
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      faults.put(FALLBACK_ORDERING, e.toString());
    }
    try {
      for (String name : fallbackPolicies) {
        Fallback.load(name);
      }
    } catch (ClassNotFoundException | RuntimeException | LinkageError e) {
      faults.put(FALLBACK_POLICIES, e.toString());
    }
  }

  /** False once a refresh has taken the edit policy away, which the policy is not told. */
  boolean installed() {
    return source.getBoolean(YarnConfiguration.RM_SCHEDULER_ENABLE_MONITORS, false)
        && monitorPolicies.contains(FederatedPreemptionPolicy.class.getName());
  }

  InetSocketAddress address() throws IOException {
    InetSocketAddress address = NetUtils.createSocketAddr(source.getTrimmed(ADDRESS, "127.0.0.1"), DEFAULT_PORT, ADDRESS);
    if (address.isUnresolved() || !address.getAddress().isLoopbackAddress()) {
      throw new IOException(ADDRESS + " must be on loopback, and is " + address);
    }
    return address;
  }

  Path secretFile() throws IOException {
    String file = source.getTrimmed(SECRET_FILE, "");
    if (file.isEmpty()) {
      throw new IOException(SECRET_FILE + " is not set");
    }
    return Paths.get(file);
  }

  private long millis(String key, long standard) {
    try {
      long value = source.getTimeDuration(key, standard, TimeUnit.MILLISECONDS);
      if (value >= 0 && value <= TimeUnit.DAYS.toMillis(365)) {
        return value;
      }
    } catch (NumberFormatException e) {
      // Reported below, like a value out of range.
    }
    faults.put(key, "\"" + source.get(key) + "\" is not a time such as 30s or 5m");
    return standard;
  }
}
