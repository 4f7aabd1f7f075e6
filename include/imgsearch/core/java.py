"""The flags that Spark's and Solr's JVMs share."""

# Much of a start goes to loading the program's own classes, which need no verifying.
UNVERIFIED = ("-XX:-PrintWarnings", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote")
# Otherwise half the CPU time of the first minute goes to optimising code that runs only then.
LATE_COMPILING = (
    *("-XX:Tier4InvocationThreshold=100000", "-XX:Tier4MinInvocationThreshold=20000"),
    *("-XX:Tier4CompileThreshold=300000", "-XX:Tier4BackEdgeThreshold=600000"),
    *("-XX:Tier3InvocationThreshold=1000", "-XX:Tier3MinInvocationThreshold=500", "-XX:Tier3CompileThreshold=8000"),
)
