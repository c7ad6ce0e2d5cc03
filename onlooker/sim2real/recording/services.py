"""An action of the operator's, offered as a Trigger service."""

from collections.abc import Callable

import rclpy.node
from std_srvs.srv import Trigger

from onlooker.core.errors import OnlookerError


def offer(node: rclpy.node.Node, service: str, action: Callable[[], str]) -> None:
    """The answer is what `action` returns, or the reason why it refused."""

    def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            response.success, response.message = True, action()
        except (OnlookerError, OSError) as error:
            response.success, response.message = False, str(error)
        node.get_logger().info(response.message)
        return response

    node.create_service(Trigger, service, answer)
