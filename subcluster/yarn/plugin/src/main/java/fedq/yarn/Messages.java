package fedq.yarn;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;

/**
 * What the plug-in and the agent say to each other, as JSON. The agent's package {@code exchange} documents each
 * field. An amount is an array in the order of {@code Report.resources}, and a time is in milliseconds.
 */
final class Messages {
  private Messages() {}

  static long[] amounts(Resource resource) {
    ResourceInformation[] parts = resource.getResources();
    long[] amounts = new long[parts.length];
    for (int i = 0; i < parts.length; i++) {
      amounts[i] = parts[i].getValue();
    }
    return amounts;
  }

  static final class Report {
    String status;
    long interval;
    long timeout;
    Setup setup;
    final List<ResourceType> resources = new ArrayList<>();
    List<Node> nodes;
    final List<Queue> queues = new ArrayList<>();
    Federation federation;
  }

  static final class Federation {
    String clusterId;
    String format;
    long cacheLifetime;
    boolean following;
    String storeFault;
    Collection<String> members;
    String held;
    String published;
    String publishFault;
    String generator;
    String overwritten;
    final List<String> broadcastQueues = new ArrayList<>();
    final List<Part> parts = new ArrayList<>();
  }

  static final class Part {
    String application;
    String queue;
    boolean home;
    boolean direct;
    int tasks;
    boolean broadcast;
  }

  static final class Setup {
    String calculator;
    long[] minimumAllocation;
    boolean lazyPreemption;
    boolean intraQueuePreemption;
    List<String> monitorPolicies;
    List<String> fallbackPolicies;
    String fallbackOrdering;
    String editor;
    boolean https;
    String webProxy;
    boolean zeroCapacityUnlimited;
    /** By key. */
    final Map<String, String> faults = new HashMap<>();
  }

  static final class ResourceType {
    String name;
    String units;
  }

  static final class Node {
    String id;
    String name;
    String rack;
    String partition;
    long[] size;
    long[] free;
    boolean closed;
    String reservedFor;
    int webPort;
  }

  static final class Queue {
    String path;
    boolean leaf;
    int priority;
    boolean preemptionDisabled;
    boolean autoCreates;
    boolean dynamic;
    String ordering;
    final List<Limit> limits = new ArrayList<>(1);
    Work work;
  }

  static final class Limit {
    String partition;
    long[] guaranteed;
    long[] maximum;
    long[] masters;
  }

  static final class Work {
    float userLimitFactor;
    float factorInForce;
    final List<Application> applications = new ArrayList<>();
  }

  static final class Application {
    String id;
    String user;
    float userWeight;
    boolean inactive;
    Collection<String> blacklist;
    /** By partition. */
    final Map<String, Holding> holdings = new HashMap<>(2);
    final List<Ask> asks = new ArrayList<>();
  }

  static final class Holding {
    long[] used;
    long[] reserved;
    long[] masters;
    long[] largest;
  }

  static final class Ask {
    String partition;
    long[] size;
    int count;
    boolean pinned;
    boolean strict;
    Collection<String> places;
  }

  static final class Command {
    List<String> list;
    boolean compact;
    Orders orders;
  }

  static final class Listing {
    boolean compact;
    final List<Batch> batches = new ArrayList<>();
    final List<long[]> sizes = new ArrayList<>();
    final List<Container> containers = new ArrayList<>();
  }

  static final class Batch {
    String application;
    String queue;
    int priority;
    long age;
    String user;
    String name;
    String type;
    String prefix;
    byte[] rows;
  }

  static final class Container {
    String id;
    String application;
    String queue;
    String node;
    String partition;
    long[] size;
    String phase;
    boolean master;
    int priority;
    long age;
    int applicationPriority;
    long applicationAge;
  }

  static final class Orders {
    long lease;
    boolean observing;
    boolean draining;
    boolean preemptMasters;
    List<Share> shares = new ArrayList<>();
    List<Place> capped = new ArrayList<>();
    List<String> deferred = new ArrayList<>();
    /** By queue. */
    Map<String, Float> userLimitFactors = new HashMap<>();
    /** The grace period of each container under notice. */
    Map<String, Long> notices = new HashMap<>();
    List<String> kills = new ArrayList<>();
    Routing routing;
  }

  static final class Routing {
    String version = "";
    boolean unchanged;
    List<Route> routes = new ArrayList<>();
  }

  static final class Route {
    List<String> names = new ArrayList<>();
    /** By cluster id. */
    Map<String, Float> weights = new HashMap<>();
  }

  static class Place {
    String queue;
    String partition = "";
  }

  static final class Share extends Place {
    long[] ideal = {};
    /** How far it is served under a global maximum, if that is past its ideal. */
    long[] ceiling = {};
    long[] next = {};
    boolean first;
    boolean withheld;
  }

  static final class Outcome {
    /** Why each container that was not killed was not. */
    Map<String, String> refused;
  }
}
