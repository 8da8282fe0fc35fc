package org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator;
import org.apache.hadoop.yarn.util.resource.ResourceCalculator;
import org.apache.hadoop.yarn.util.resource.Resources;

/**
 * Runs Hadoop's calculator on each tree of its standard input. It sits in Hadoop's package, where the calculator's
 * inputs and results are visible.
 *
 * <p>A tree is a line "queues balance deadZone damping budget", and then a line for each queue, parents first: "path
 * guarantee maximum priority disabled used pending reserved". The answer is a line with the nanoseconds that the
 * calculation alone took, by the clock and of the processor, and then "ideal preempt untouchable" for each queue.
 */
public final class StockCalculator {
  private static final String PARTITION = "";

  private final ResourceCalculator calculator = new DefaultResourceCalculator();
  private final Map<String, TempQueuePerPartition> queues = new LinkedHashMap<>();
  private final Set<String> leaves = new LinkedHashSet<>();
  private final boolean balance;
  private final double deadZone;
  private final double damping;
  private final double budget;
  private Resource size;

  private StockCalculator(String[] settings) {
    balance = Boolean.parseBoolean(settings[1]);
    deadZone = Double.parseDouble(settings[2]);
    damping = Double.parseDouble(settings[3]);
    budget = Double.parseDouble(settings[4]);
  }

  /** Answers until the input ends. */
  public static void main(String[] args) throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    PrintWriter out = new PrintWriter(System.out, false, StandardCharsets.UTF_8);
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String[] settings = line.split(" ");
      StockCalculator tree = new StockCalculator(settings);
      for (int left = Integer.parseInt(settings[0]); left > 0; left--) {
        tree.add(in.readLine().split(" "));
      }
      tree.link();
      out.println(tree.calculate());
      for (TempQueuePerPartition queue : tree.queues.values()) {
        out.println(queue.idealAssigned.getMemorySize() + " " + queue.getActuallyToBePreempted().getMemorySize()
            + " " + queue.untouchableExtra.getMemorySize());
      }
      out.flush();
    }
  }

  private static Resource memory(String amount) {
    return Resource.newInstance(Long.parseLong(amount), 0);
  }

  private void add(String[] fields) {
    Resource guarantee = memory(fields[1]);
    Resource maximum = memory(fields[2]);
    if (queues.isEmpty()) {
      size = guarantee;
    }
    float whole = size.getMemorySize();
    TempQueuePerPartition queue = new TempQueuePerPartition(fields[0], memory(fields[5]),
        Boolean.parseBoolean(fields[4]), PARTITION, memory("0"), guarantee.getMemorySize() / whole,
        maximum.getMemorySize() / whole, size, memory(fields[7]), null, guarantee, maximum);
    queue.relativePriority = Integer.parseInt(fields[3]);
    queue.pending = memory(fields[6]);
    queue.pendingDeductReserved = Resources.componentwiseMax(Resources.subtract(queue.pending, queue.reserved), memory("0"));
    queues.put(fields[0], queue);
  }

  /** Goes from the last queue to the first, because a parent adds up what its children have pending. */
  private void link() {
    List<TempQueuePerPartition> all = new ArrayList<>(queues.values());
    for (int i = all.size() - 1; i > 0; i--) {
      TempQueuePerPartition queue = all.get(i);
      queue.parent = queues.get(queue.queueName.substring(0, queue.queueName.lastIndexOf('.')));
      queue.parent.addChild(queue);
      if (queue.getChildren().isEmpty()) {
        leaves.add(queue.queueName);
      }
    }
  }

  private String calculate() {
    PreemptableResourceCalculator hadoop = new PreemptableResourceCalculator(context(), false, balance);
    Resource allowed = Resources.multiply(size, budget);
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long processorStart = threads.getCurrentThreadCpuTime();
    long start = System.nanoTime();
    hadoop.computeIdealAllocation(size, allowed);
    return (System.nanoTime() - start) + " " + (threads.getCurrentThreadCpuTime() - processorStart);
  }

  private CapacitySchedulerPreemptionContext context() {
    Class<CapacitySchedulerPreemptionContext> type = CapacitySchedulerPreemptionContext.class;
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type},
        (proxy, method, args) -> switch (method.getName()) {
          case "getResourceCalculator" -> calculator;
          case "getAllPartitions" -> Set.of(PARTITION);
          case "getLeafQueueNames" -> leaves;
          case "getQueueByPartition" -> queues.get(args[0].toString());
          case "getQueuePartitions" -> List.of(queues.get(args[0].toString()));
          case "getMaxIgnoreOverCapacity" -> deadZone;
          case "getNaturalTerminationFactor" -> damping;
          case "addPartitionToUnderServedQueues" -> null;
          default -> throw new UnsupportedOperationException(method.getName());
        }));
  }
}
