# Model-written translation of en.ftl, which explains each string.

receipt =
    .subject = { $number ->
        [none] Su recibo de { $brand }
       *[other] Su recibo de { $brand } ({ $number })
    }
    .heading = Su recibo
    .body = { settled }

payment_recovered =
    .subject = { $variant ->
        [credit_note] Su factura de { $brand } ya está saldada
       *[charged] Su factura de { $brand } ya está pagada
    }
    .heading = { $variant ->
        [credit_note] Su factura ya está saldada
       *[charged] Su factura ya está pagada
    }
    .body =
        { settled }
        Puede ignorar nuestro mensaje anterior sobre esta factura. A continuación encontrará su recibo.

settled = { $variant ->
    [credit] Su saldo a favor ha cubierto la totalidad de esta factura, por lo que no tiene nada que pagar.
    [credit_note] Hemos aplicado una nota de crédito a esta factura, por lo que no tiene nada que pagar.
    [to_balance] Hemos añadido { $amount } a su saldo a favor. Se aplicará a sus próximas facturas.
    [carried] El importe pendiente es demasiado pequeño para cobrarlo por separado, por lo que se añadirá a su próxima factura.
    [outside_stripe] Gracias. Hemos registrado su pago de { $amount }, realizado fuera de Stripe.
   *[charged] Gracias. Hemos recibido su pago de { $amount }.
}

charge_receipt =
    .subject = Su recibo de { $brand }
    .heading = Su recibo
    .body = { settled }

payment_pending =
    .subject = { $variant ->
        [instructions] Por favor, complete su pago a { $brand }
        [microdeposits] Por favor, verifique su cuenta bancaria para { $brand }
       *[unknown] Su pago a { $brand } está en camino
    }
    .heading = Estamos a la espera de su pago
    .body =
        { $variant ->
            [instructions] Gracias por su pedido. { payment-step }
            [microdeposits] Gracias por su pedido. { payment-step }
           *[unknown] Gracias por su pedido. Aún no hemos recibido su pago de { $amount }, lo cual es normal con el método que ha elegido. Puede tardar unos días hábiles.
                Si ha recibido instrucciones o un cupón de pago, siga sus indicaciones para completarlo.
        }

payment-step = { $variant ->
    [bank] Su banco necesita que confirme un pago de { $amount } para poder procesarlo. Solo le llevará un momento.
    [instructions] { $dated ->
        [yes] Para pagar { $amount }, siga las instrucciones del enlace de abajo. Las instrucciones caducan el { $date }.
       *[no] Para pagar { $amount }, siga las instrucciones del enlace de abajo.
    }
    [microdeposits] Antes de que podamos cobrar { $amount }, es necesario verificar su cuenta bancaria. Cuando el pequeño depósito de prueba aparezca en su extracto, introduzca los datos de ese depósito en el enlace de abajo.
   *[unknown] Su pago de { $amount } requiere un paso más por su parte para poder procesarse.
}

checkout_failed =
    .subject = No se ha podido procesar su pago a { $brand }
    .heading = No se ha podido procesar su pago
    .body =
        No se ha podido completar su pago de { $amount }, por lo que su pedido no está pagado.
        Si desea continuar, vuelva a realizar el pedido, quizá con otro método de pago.

charge_failed =
    .subject = No se ha podido procesar su pago a { $brand }
    .heading = No se ha podido procesar su pago
    .body = No se ha podido completar su pago de { $amount }. Por favor, revise sus datos o utilice otro método de pago.

payment_failed =
    .subject = { $variant ->
        [later] Acción necesaria: su factura de { $brand } sigue pendiente de pago
       *[first] No se ha podido procesar su pago a { $brand }
    }
    .heading = { $variant ->
        [later] Su factura sigue pendiente de pago
       *[first] No se ha podido procesar su pago
    }
    .body =
        { $variant ->
            [later] Todavía no hemos podido cobrar su pago de { $amount }. Le rogamos que actualice su método de pago o pague la factura en cuanto le sea posible. Si tiene alguna dificultad, díganoslo y le ayudaremos.
            [void] No se ha podido completar su primer pago de { $amount }. Por favor, revise sus datos de pago o añada otro método de pago.
            [final] No hemos podido cobrar { $amount } de la factura final de su suscripción. Le rogamos que la pague mediante el enlace de abajo.
           *[first] No hemos podido cobrar su pago de { $amount }. Esto ocurre de vez en cuando y suele resolverse rápidamente: por favor, compruebe que su método de pago esté actualizado.
        }
        { $dated ->
            [yes] Volveremos a intentarlo el { $date }.
           *[no] {""}
        }

payment_action_required =
    .subject = { $variant ->
        [bank] Por favor, confirme su pago a { $brand }
       *[unknown] Por favor, complete su pago a { $brand }
    }
    .heading = { $variant ->
        [bank] Por favor, confirme su pago
       *[unknown] Por favor, complete su pago
    }
    .body = { payment-step }

retry_reminder =
    .subject = Volveremos a intentar cobrar su pago a { $brand } el { $date }
    .heading = Pronto volveremos a intentar el cobro
    .body = Volveremos a intentar cobrar { $amount } el { $date }. Si sus datos de pago han cambiado, le rogamos que los actualice antes de esa fecha.

invoice_issued =
    .subject = { $number ->
        [none] Su factura de { $brand }
       *[other] Su factura de { $brand } ({ $number })
    }
    .heading = Su factura
    .body = { $dated ->
        [yes] Su factura por { $amount } ya está disponible. Le rogamos que la pague a más tardar el { $date }.
       *[no] Su factura por { $amount } ya está disponible.
    }

invoice_overdue =
    .subject = Su factura de { $brand } está vencida
    .heading = Su factura está vencida
    .body =
        Su factura venció el { $date } y sigue pendiente un importe de { $amount }.
        Si ha pagado en los últimos días, se lo agradecemos y le rogamos que ignore este mensaje.

trial_started =
    .subject = Su periodo de prueba de { $brand } ha comenzado
    .heading = Su periodo de prueba ha comenzado
    .body =
        Le damos la bienvenida a { $brand }. Su periodo de prueba dura hasta el { $date }.
        { after-trial }

trial_ending =
    .subject = { $variant ->
        [resume] Su facturación de { $brand } se reanuda el { $date }
       *[other] Su periodo de prueba de { $brand } termina el { $date }
    }
    .heading = { $variant ->
        [resume] Su facturación se reanuda pronto
       *[other] Su periodo de prueba termina pronto
    }
    .body =
        { $variant ->
            [resume] La facturación de su suscripción se reanuda el { $date }. Puede modificar o cancelar su suscripción antes de esa fecha.
           *[other] Su periodo de prueba termina el { $date }.
                { after-trial }
        }

after-trial = { $variant ->
    [charge] Como tiene un método de pago registrado, su suscripción continuará después y realizaremos el cobro con ese método. Si cancela antes de esa fecha, no pagará nada.
    [invoice] Después, su suscripción continuará y le enviaremos una factura. Si cancela antes de esa fecha, no pagará nada.
    [cancel] No tiene ningún método de pago registrado. A menos que añada uno, su suscripción finalizará con el periodo de prueba.
    [pause] No tiene ningún método de pago registrado. A menos que añada uno, su suscripción se pausará al terminar el periodo de prueba.
    [owe] No tiene ningún método de pago registrado. Su suscripción continuará y se generará una factura que deberá pagar, por lo que le rogamos que añada un método de pago o cancele antes de esa fecha.
    [cancelled] Su suscripción está programada para finalizar con el periodo de prueba, por lo que no pagará nada.
    [free] Después, su suscripción continuará, y no hay nada que pagar en esa fecha.
   *[unknown] Para continuar después, necesitará tener un método de pago registrado. Si cancela antes de esa fecha, no pagará nada.
}

workspace_activated =
    .subject = Su espacio de trabajo de { $brand } está listo
    .heading = Su espacio de trabajo está listo
    .body = Hemos recibido su pago y su espacio de trabajo de { $brand } ya está configurado. Ya puede empezar a usarlo.

portal_link =
    .subject = Su enlace para gestionar su suscripción de { $brand }
    .heading = Gestione su suscripción
    .body =
        Aquí tiene el enlace que ha solicitado. Es válido durante 15 minutos y abre su cuenta de facturación, así que no reenvíe este correo.
        Si no lo ha solicitado, no tiene que hacer nada.

subscription_started =
    .subject = Su suscripción a { $brand } está activa
    .heading = Su suscripción está activa
    .body = { $dated ->
        [yes] Gracias por suscribirse a { $brand }. Su suscripción se renovará el { $date }.
       *[no] Gracias por suscribirse a { $brand }.
    }

renewal_reminder =
    .subject = Su suscripción a { $brand } se renovará el { $date }
    .heading = Su suscripción se renovará pronto
    .body =
        { $certainty ->
            [estimated] Su suscripción se renovará el { $date } por un importe estimado de { $amount }.
            [unknown] Su suscripción se renovará el { $date }.
           *[exact] Su suscripción se renovará el { $date } por un importe de { $amount }.
        }
        { $variant ->
            [charge] Para mantenerla, no tiene que hacer nada. Puede modificarla o cancelarla antes de esa fecha.
            [invoice] Le enviaremos una factura para que la pague. Puede modificar o cancelar su suscripción antes de esa fecha.
            [owe] No tiene ningún método de pago registrado. Le rogamos que añada uno antes de esa fecha o cancele su suscripción.
           *[unknown] Puede modificarla o cancelarla antes de esa fecha.
        }

plan_changed =
    .subject = Su plan de { $brand } ha cambiado
    .heading = Su plan ha cambiado
    .body = Su suscripción se ha actualizado. Si no esperaba este cambio, póngase en contacto con nosotros.

plan_change_scheduled =
    .subject = Su plan de { $brand } cambiará el { $date }
    .heading = Su cambio de plan está programado
    .body = Su plan cambiará el { $date }. Hasta entonces, se mantiene su plan actual. Si no esperaba este cambio, póngase en contacto con nosotros.

cancellation_scheduled =
    .subject = Su suscripción a { $brand } finalizará el { $date }
    .heading = { $variant ->
        [fixed_term] Su suscripción tiene una fecha de finalización
        [owing] Su suscripción tiene una fecha de finalización
       *[requested] Su cancelación está confirmada
    }
    .body = { $variant ->
        [fixed_term] Su suscripción dura hasta el { $date } y no se renovará después.
        [owing] Su suscripción finalizará el { $date }.
       *[requested] Su suscripción finalizará el { $date }. Puede seguir utilizándola hasta entonces y cambiar de opinión en cualquier momento antes de esa fecha.
    }

cancellation_reversed =
    .subject = Su suscripción a { $brand } continuará
    .heading = Su suscripción continuará
    .body = { $dated ->
        [yes] Su suscripción ya no está programada para finalizar. La próxima renovación será el { $date }.
       *[no] Su suscripción ya no está programada para finalizar.
    }

access_ending =
    .subject = Su suscripción a { $brand } finaliza el { $date }
    .heading = Su suscripción finaliza pronto
    .body = { $variant ->
        [requested] Según lo acordado, su suscripción finaliza el { $date }. Si desea mantenerla, aún puede hacerlo antes de esa fecha.
       *[other] Según lo acordado, su suscripción finaliza el { $date }.
    }

subscription_unpaid =
    .subject = Su suscripción a { $brand } está pendiente de pago
    .heading = Su suscripción está pendiente de pago
    .body = No hemos podido cobrar su pago y no volveremos a intentarlo automáticamente. Para poner al día su suscripción, le rogamos que actualice su método de pago y abone el importe pendiente.

subscription_paused =
    .subject = Su suscripción a { $brand } está en pausa
    .heading = Su suscripción está en pausa
    .body = { $variant ->
        [payment] Su suscripción está en pausa porque no tiene asociado ningún método de pago válido. Por favor, añada uno para que pueda reanudarse.
       *[paused] Su suscripción está en pausa. No se renovará hasta que se reanude.
    }

subscription_resumed =
    .subject = Su suscripción a { $brand } se ha reanudado
    .heading = Su suscripción se ha reanudado
    .body = Su suscripción vuelve a estar activa. Le damos de nuevo la bienvenida.

subscription_ended =
    .subject = Su suscripción a { $brand } ha finalizado
    .heading = Su suscripción ha finalizado
    .body = { $variant ->
        [unpaid] Su suscripción ha finalizado porque no hemos podido cobrar su pago. Puede volver a suscribirse cuando lo desee.
        [unpaid_covered] Una de sus suscripciones ha finalizado porque no hemos podido cobrar el pago correspondiente. Todavía tiene otra suscripción con nosotros.
        [covered] Una de sus suscripciones ha finalizado. Todavía tiene otra suscripción con nosotros.
       *[ended] Su suscripción ha finalizado y no se renovará. Gracias por haber confiado en nosotros. Puede volver cuando lo desee.
    }

refund_issued =
    .subject = Su reembolso de { $brand }
    .heading = Su reembolso está en camino
    .body = Hemos emitido un reembolso de { $amount } al método de pago que utilizó. Suele aparecer en su extracto en un plazo de 5 a 10 días hábiles.

refund_failed =
    .subject = { $variant ->
        [cancelled] Su reembolso de { $brand } se ha cancelado
       *[failed] No se ha podido procesar su reembolso de { $brand }
    }
    .heading = { $variant ->
        [cancelled] Su reembolso se ha cancelado
       *[failed] No se ha podido procesar su reembolso
    }
    .body = { $variant ->
        [cancelled] Le habíamos informado de un reembolso de { $amount }, pero se ha cancelado posteriormente y no lo recibirá. Si no lo esperaba, póngase en contacto con nosotros.
       *[failed] Le habíamos informado de un reembolso de { $amount }, pero no ha sido posible abonarlo en su método de pago. Lo sentimos. Por favor, póngase en contacto con nosotros para que podamos devolverle el dinero por otra vía.
    }

credit_note_issued =
    .subject = Su nota de crédito de { $brand }
    .heading = Su nota de crédito
    .body = Le hemos emitido una nota de crédito por { $amount }.

card_expiring =
    .subject = Su tarjeta caduca antes de su próxima renovación de { $brand }
    .heading = Por favor, actualice su tarjeta
    .body = Su tarjeta ({ $card }) caduca antes de que su suscripción se renueve el { $date }. Le rogamos que actualice su método de pago para que la renovación pueda completarse.

payment_method_updated =
    .subject = Su método de pago en { $brand } ha cambiado
    .heading = Su método de pago ha cambiado
    .body = Su método de pago predeterminado se ha actualizado. Si usted no ha realizado este cambio, póngase en contacto con nosotros.

remark-unpaid = Aún tiene { $amount } por pagar de esta suscripción.
remark-paused = La facturación de su suscripción está en pausa.
remark-paused-until = La facturación de su suscripción está en pausa hasta el { $date }.
remark-plan-changed = Su plan ha cambiado, como se indica abajo.
remark-ends = Su suscripción finaliza el { $date }.
remark-ended = Su suscripción ha finalizado y no se renovará.
remark-cancel = Si desea cancelar su suscripción, utilice el enlace de abajo.

greeting = Hola:
greeting-named = Hola, { $name }:
sms-stop = Responda STOP para darse de baja.
help = ¿Tiene alguna pregunta? Le ayudaremos con mucho gusto.
help-link = Contacte con nosotros
footer = Este es un mensaje de servicio sobre su facturación con { $brand }.
test-banner = Esto es una prueba. No se ha movido dinero real.
test-prefix = [Prueba]

action-billing = Gestionar la facturación
action-cancel = Cancelar la suscripción
action-confirm = Confirmar el pago
action-credit-note = Descargar la nota de crédito (PDF)
action-instructions = Ver las instrucciones de pago
action-invoice = Ver la factura
action-pay = Pagar esta factura
action-payment-method = Actualizar el método de pago
action-pdf = Descargar la factura (PDF)
action-receipt = Ver el recibo
action-request-link = Enviarme un enlace
action-subscription = Gestionar la suscripción
action-verify = Verificar la cuenta bancaria

label-amount = Importe
label-amount-due = Importe pendiente
label-billed-to = Facturado a
label-credit-note = Nota de crédito
label-current-plan = Plan actual
label-date-paid = Fecha de pago
label-invoice = Factura
label-new-plan = Nuevo plan
label-next-invoice = Próxima factura
label-next-payment = Próximo pago
label-payment-method = Método de pago
label-plan = Plan
label-presentment = En su moneda
label-previous-plan = Plan anterior
label-reason = Motivo
label-tax-id = Identificación fiscal
label-separator = {": "}

decline = { $reason ->
    [funds] Fondos insuficientes o límite alcanzado
    [expired] La tarjeta ha caducado
    [details] Es necesario revisar los datos de la tarjeta
    [authentication] Su banco necesita que confirme el pago
    [unsupported] Esta tarjeta no se puede utilizar para este pago
   *[temporary] Un problema temporal en el banco
}

card = Tarjeta
bank-account = Cuenta bancaria
bank-transfer = Transferencia bancaria

interval = { $unit ->
    [day] { $count ->
        [1] al día
       *[other] cada { $count } días
    }
    [week] { $count ->
        [1] a la semana
       *[other] cada { $count } semanas
    }
    [year] { $count ->
        [1] al año
       *[other] cada { $count } años
    }
   *[month] { $count ->
        [1] al mes
       *[other] cada { $count } meses
    }
}
plan-price = { $price } { $interval }
plan-metered = { $price } por unidad utilizada; se factura una vez { $interval }
plan-pack = { $price } por cada { $size } unidades; se factura una vez { $interval }
plan-unpriced = Se factura una vez { $interval }
plan-quantity = Cantidad: { $quantity }
plan-note = Los precios de los planes se indican antes de descuentos e impuestos.
plan-note-tax-included = Los precios de los planes incluyen impuestos y se indican antes de descuentos.
plan-note-discounts = Los precios de los planes se indican antes de descuentos.

next-charge = { $certainty ->
    [estimated] { $amount } (importe estimado) el { $date }
    [unknown] { $date }
   *[exact] { $amount } el { $date }
}

line-unnamed = Compra
line-period = { $start } – { $end }
line-quantity = Cantidad: { $quantity }
more-lines = Aquí no figuran todos los conceptos. Los totales los incluyen todos.
reverse-charge = Inversión del sujeto pasivo: el destinatario liquida el IVA.
total-subtotal = Subtotal
total-discount = Descuento
total-billing-credits = Créditos
total-shipping = Envío
total-tax = Impuestos
total-tax-rate = { $name } ({ $percent } %)
total-tax-included = Incluye { $tax }
total-total = Total
total-credit-notes = Notas de crédito
total-credit = Saldo a favor aplicado
total-previous-balance = Saldo anterior
total-carried = Trasladado a la próxima factura
total-to-balance = Añadido a su saldo a favor
total-paid = Importe pagado

page-open = Continúe en Stripe, que gestiona los pagos de { $brand }.
page-request-link = Para proteger su cuenta, { $brand } enviará un enlace a la dirección que recibió este correo.
page-link-sent-heading = Revise su bandeja de entrada
page-link-sent = Estamos enviando un enlace a la dirección que recibió el correo. Es válido durante 15 minutos. Si acaba de solicitar uno, utilice ese.
page-paid-heading = Esta factura ya está pagada
page-paid = Gracias. No tiene que hacer nada más.
page-closed-heading = No hay nada que pagar
page-closed = Esta factura ya no está pendiente.
page-expired-heading = Este enlace ya no funciona
page-expired = Utilice el enlace de nuestro último correo, inicie sesión en su cuenta o contáctenos para recibir uno nuevo.
page-unavailable-heading = Vuelva a intentarlo
page-unavailable = No podemos abrir esta página en este momento. Vuelva a intentarlo dentro de unos minutos.
