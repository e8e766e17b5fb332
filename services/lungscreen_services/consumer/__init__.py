"""Takes screening requests from RabbitMQ."""
