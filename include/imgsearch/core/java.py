"""The flags that Spark's and Solr's JVMs share."""

# Otherwise half the CPU time of the first minute goes to optimising code that runs only then.
LATE_COMPILING = (
    *("-XX:Tier4InvocationThreshold=100000", "-XX:Tier4MinInvocationThreshold=20000"),
    *("-XX:Tier4CompileThreshold=300000", "-XX:Tier4BackEdgeThreshold=600000"),
    *("-XX:Tier3InvocationThreshold=1000", "-XX:Tier3MinInvocationThreshold=500", "-XX:Tier3CompileThreshold=8000"),
)
