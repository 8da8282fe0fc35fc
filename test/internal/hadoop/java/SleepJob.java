package fedq.rig;

import com.fasterxml.jackson.databind.JsonNode;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Submits a real MapReduce job whose maps sleep. */
final class SleepJob {
  private final Job job;

  SleepJob(JsonNode spec) throws Exception {
    JobConf conf = new JobConf(new YarnConfiguration());
    conf.set(MRJobConfig.QUEUE_NAME, spec.get("Queue").asText());
    org.apache.hadoop.mapreduce.SleepJob tool = new org.apache.hadoop.mapreduce.SleepJob();
    tool.setConf(conf);
    job = tool.createJob(spec.get("Maps").asInt(), 0, spec.get("MapTime").asLong() / 1_000_000, 1, 0, 0);
    job.submit();
  }

  String id() {
    return job.getJobID().toString().replace("job", "application");
  }
}
