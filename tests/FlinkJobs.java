import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

import java.util.HashMap;
import java.util.Map;

/** A Flink cluster in one process, with a job for each kind of trouble. Its argument is the REST port. */
public class FlinkJobs {
    static class Step implements MapFunction<Long, Long>, CheckpointedFunction {
        final String trouble;

        Step(String trouble) {
            this.trouble = trouble;
        }

        public Long map(Long value) throws Exception {
            if (trouble.equals("throws")) throw new NumberFormatException("For input string: \"12,50\"");
            Thread.sleep(20);
            return value;
        }

        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            if (trouble.equals("snapshots")) Thread.sleep(1500);
        }

        public void initializeState(FunctionInitializationContext context) {}
    }

    static void submit(MiniCluster cluster, String name, String trouble, Map<String, String> options) throws Exception {
        var env = StreamExecutionEnvironment.getExecutionEnvironment(Configuration.fromMap(new HashMap<>(options)));
        var numbers = env.setParallelism(1).fromSequence(0, Long.MAX_VALUE - 1).name("numbers");
        var step = numbers.map(new Step(trouble)).name("enrich");
        if (trouble.equals("apart")) step.startNewChain();
        step.sinkTo(new DiscardingSink<>());
        var graph = env.getStreamGraph();
        graph.setJobName(name);
        cluster.submitJob(graph.getJobGraph()).get();
    }

    public static void main(String[] arguments) throws Exception {
        var options = new HashMap<>(Map.of("rest.bind-port", arguments[0], "metrics.fetcher.update-interval", "1s"));
        for (var key : "rest.address rest.bind-address jobmanager.bind-host taskmanager.bind-host".split(" ")) {
            options.put(key, "127.0.0.1");
        }
        options.put("web.refresh-interval", "500ms");
        var builder = new MiniClusterConfiguration.Builder().setConfiguration(Configuration.fromMap(options));
        var cluster = new MiniCluster(builder.setNumSlotsPerTaskManager(5).build());
        cluster.start();
        var checkpoints = "execution.checkpointing.";
        submit(cluster, "steady", "", Map.of(checkpoints + "interval", "1s"));
        submit(cluster, "failed", "throws", Map.of());
        submit(cluster, "restarting", "throws", Map.of(
            "restart-strategy.type", "fixed-delay",
            "restart-strategy.fixed-delay.attempts", "100000",
            "restart-strategy.fixed-delay.delay", "1s"));
        submit(cluster, "uncommitted", "snapshots", Map.of(
            checkpoints + "interval", "2s",
            checkpoints + "timeout", "200ms",
            checkpoints + "tolerable-failed-checkpoints", "100000"));
        submit(cluster, "pressed", "apart", Map.of());
        Thread.currentThread().join();
    }
}
