package fedq.yarn;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ha.HAServiceProtocol.HAServiceState;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.SchedulingEditPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;

public class FallbackTest {
  private static final List<String> CALLS = new ArrayList<>();

  private final CapacityScheduler scheduler = mock(CapacityScheduler.class);
  private final Configuration configuration = new Configuration(false);
  private final Fallback fallback = new Fallback(scheduler, 0);

  /** A site's policy that runs every three seconds. */
  public static class Former implements SchedulingEditPolicy {
    @Override
    public void init(Configuration configuration, RMContext context, ResourceScheduler scheduler) {
      CALLS.add("init");
    }

    @Override
    public void editSchedule() {
      CALLS.add("edit");
    }

    @Override
    public long getMonitoringInterval() {
      return 3000;
    }

    @Override
    public String getPolicyName() {
      return "former";
    }
  }

  @Before
  @After
  public void reset() {
    Lease.grant(null);
    configuration.set(Settings.FALLBACK_POLICIES, Former.class.getName());
  }

  private String at(long second) {
    CALLS.clear();
    fallback.run(new Settings(configuration), TimeUnit.SECONDS.toNanos(second));
    return String.join(" ", CALLS);
  }

  private static void grantLease() {
    Lease.grant(new Lease(new Messages.Orders(), System.nanoTime() + TimeUnit.HOURS.toNanos(1), path -> null));
  }

  @Test
  public void waitsFiveMinutesAfterTheRmBecomesActiveAndKeepsThePolicysOwnPace() {
    assertEquals("", at(299));
    assertEquals("init edit", at(300));
    assertEquals("", at(301) + at(302));
    assertEquals("edit", at(303));
  }

  @Test
  public void runsAtOnceInObserveMode() {
    fallback.observed();
    assertEquals("init edit", at(1));
  }

  @Test
  public void waitsAfterALeaseEvenInObserveModeAndThenStartsAfresh() {
    configuration.set(Settings.FALLBACK_DELAY, "10s");
    assertEquals("init edit", at(10));
    fallback.leased(TimeUnit.SECONDS.toNanos(20));
    fallback.observed();
    assertEquals("", at(29));
    assertEquals("init edit", at(30));
  }

  @Test
  public void neverRunsUnderALease() {
    configuration.set(Settings.FALLBACK_DELAY, "0s");
    grantLease();
    fallback.leased(0);
    assertEquals("", at(10));
  }

  @Test
  public void badValuesAreReportedAndTheRestRuns() {
    configuration.set(Settings.FALLBACK_POLICIES, "no.Such, " + Former.class.getName());
    configuration.set(Settings.FALLBACK_DELAY, "-1s");
    configuration.set(Settings.FALLBACK_ORDERING, "fifo");
    Settings settings = new Settings(configuration);
    assertEquals(3, settings.faults.size());
    assertTrue(settings.faults.get(Settings.FALLBACK_POLICIES).contains("no.Such"));
    assertEquals("", at(299));
    assertEquals("init edit", at(300));
  }

  @Test
  public void demotionEndsTheLeaseAndACheckOfTheConfigurationDoesNot() {
    RMContext context = mock(RMContext.class);
    grantLease();
    when(context.getHAServiceState()).thenReturn(HAServiceState.ACTIVE);
    new FederatedPreemptionPolicy().init(configuration, context, scheduler);
    assertNotNull(Lease.current());
    when(context.getHAServiceState()).thenReturn(HAServiceState.STANDBY);
    new FederatedPreemptionPolicy().init(configuration, context, scheduler);
    assertNull(Lease.current());
  }
}
