"""What `fupan serve` does with Prefect: its server, a worker, the deployments, and starting runs."""
