# Model-written translation of en.ftl, which explains each string.

receipt =
    .subject = { $number ->
        [none] Votre reçu { $brand }
       *[other] Votre reçu { $brand } ({ $number })
    }
    .heading = Votre reçu
    .body = { settled }

payment_recovered =
    .subject = { $variant ->
        [credit_note] Votre facture { $brand } est désormais soldée
       *[charged] Votre facture { $brand } est désormais réglée
    }
    .heading = { $variant ->
        [credit_note] Votre facture est désormais soldée
       *[charged] Votre facture est désormais réglée
    }
    .body =
        { settled }
        Vous pouvez ignorer notre précédent message concernant cette facture. Vous trouverez votre reçu ci-dessous.

settled = { $variant ->
    [credit] Votre solde créditeur a couvert la totalité de cette facture : vous n’avez donc rien à payer.
    [credit_note] Nous avons émis un avoir sur cette facture : vous n’avez donc rien à payer.
    [to_balance] Nous avons ajouté { $amount } à votre solde créditeur. Ce montant sera déduit de vos prochaines factures.
    [carried] Le montant dû est trop faible pour être encaissé seul : il sera donc ajouté à votre prochaine facture.
    [outside_stripe] Merci. Nous avons enregistré votre paiement de { $amount }, effectué en dehors de Stripe.
   *[charged] Merci. Nous avons bien reçu votre paiement de { $amount }.
}

charge_receipt =
    .subject = Votre reçu { $brand }
    .heading = Votre reçu
    .body = { settled }

payment_pending =
    .subject = { $variant ->
        [instructions] Veuillez finaliser votre paiement à { $brand }
        [microdeposits] Veuillez vérifier votre compte bancaire pour { $brand }
       *[unknown] Votre paiement à { $brand } est en cours
    }
    .heading = Nous sommes en attente de votre paiement
    .body =
        { $variant ->
            [instructions] Merci pour votre commande. { payment-step }
            [microdeposits] Merci pour votre commande. { payment-step }
           *[unknown] Merci pour votre commande. Votre paiement de { $amount } ne nous est pas encore parvenu, ce qui est normal avec le moyen de paiement choisi. Cela peut prendre quelques jours ouvrés.
                Si vous avez reçu des instructions ou un bon de paiement, veuillez suivre ces indications pour le finaliser.
        }

payment-step = { $variant ->
    [bank] Votre banque vous demande de confirmer un paiement de { $amount } pour qu’il puisse aboutir. Cela ne prend qu’un instant.
    [instructions] { $dated ->
        [yes] Pour régler { $amount }, veuillez suivre les instructions accessibles via le lien ci-dessous. Elles expirent le { $date }.
       *[no] Pour régler { $amount }, veuillez suivre les instructions accessibles via le lien ci-dessous.
    }
    [microdeposits] Avant que nous puissions encaisser { $amount }, votre compte bancaire doit être vérifié. Lorsque le petit versement de test apparaîtra sur votre relevé, veuillez en saisir les informations via le lien ci-dessous.
   *[unknown] Votre paiement de { $amount } nécessite encore une étape de votre part pour pouvoir aboutir.
}

checkout_failed =
    .subject = Votre paiement à { $brand } n’a pas abouti
    .heading = Votre paiement n’a pas abouti
    .body =
        Votre paiement de { $amount } n’a pas pu être effectué. Votre commande n’a donc pas été réglée.
        Pour poursuivre, veuillez repasser votre commande, éventuellement avec un autre moyen de paiement.

charge_failed =
    .subject = Votre paiement à { $brand } n’a pas abouti
    .heading = Votre paiement n’a pas abouti
    .body = Votre paiement de { $amount } n’a pas pu être effectué. Veuillez vérifier vos informations ou utiliser un autre moyen de paiement.

payment_failed =
    .subject = { $variant ->
        [later] Action requise : votre facture { $brand } reste impayée
       *[first] Votre paiement à { $brand } n’a pas abouti
    }
    .heading = { $variant ->
        [later] Votre facture reste impayée
       *[first] Votre paiement n’a pas abouti
    }
    .body =
        { $variant ->
            [later] Nous n’avons toujours pas pu encaisser votre paiement de { $amount }. Veuillez mettre à jour votre moyen de paiement ou régler la facture dès que possible. En cas de difficulté, faites-le-nous savoir et nous vous aiderons.
            [void] Votre premier paiement de { $amount } n’a pas pu être effectué. Veuillez vérifier vos informations de paiement ou ajouter un autre moyen de paiement.
            [final] Nous n’avons pas pu encaisser { $amount } au titre de la facture finale de votre abonnement. Veuillez la régler via le lien ci-dessous.
           *[first] Nous n’avons pas pu encaisser votre paiement de { $amount }. Cela arrive de temps en temps et se résout en général rapidement : veuillez vérifier que votre moyen de paiement est à jour.
        }
        { $dated ->
            [yes] Nous ferons une nouvelle tentative le { $date }.
           *[no] {""}
        }

payment_action_required =
    .subject = { $variant ->
        [bank] Veuillez confirmer votre paiement à { $brand }
       *[unknown] Veuillez finaliser votre paiement à { $brand }
    }
    .heading = { $variant ->
        [bank] Veuillez confirmer votre paiement
       *[unknown] Veuillez finaliser votre paiement
    }
    .body = { payment-step }

retry_reminder =
    .subject = Nouvelle tentative pour votre paiement à { $brand } le { $date }
    .heading = Nous ferons bientôt une nouvelle tentative de paiement
    .body = Nous tenterons à nouveau d’encaisser { $amount } le { $date }. Si vos informations de paiement ont changé, veuillez les mettre à jour avant cette date.

invoice_issued =
    .subject = { $number ->
        [none] Votre facture { $brand }
       *[other] Votre facture { $brand } ({ $number })
    }
    .heading = Votre facture
    .body = { $dated ->
        [yes] Votre facture de { $amount } est disponible. Veuillez la régler au plus tard le { $date }.
       *[no] Votre facture de { $amount } est disponible.
    }

invoice_overdue =
    .subject = Votre facture { $brand } est en retard de paiement
    .heading = Votre facture est en retard de paiement
    .body =
        Votre facture est arrivée à échéance le { $date } et un montant de { $amount } reste à régler.
        Si vous l’avez réglée ces derniers jours, nous vous en remercions et vous prions de ne pas tenir compte de ce message.

trial_started =
    .subject = Votre période d’essai { $brand } a commencé
    .heading = Votre période d’essai a commencé
    .body =
        Bienvenue chez { $brand }. Votre période d’essai dure jusqu’au { $date }.
        { after-trial }

trial_ending =
    .subject = { $variant ->
        [resume] Votre facturation { $brand } reprend le { $date }
       *[other] Votre période d’essai { $brand } se termine le { $date }
    }
    .heading = { $variant ->
        [resume] Votre facturation reprend bientôt
       *[other] Votre période d’essai se termine bientôt
    }
    .body =
        { $variant ->
            [resume] La facturation de votre abonnement reprend le { $date }. Vous pouvez le modifier ou le résilier avant cette date.
           *[other] Votre période d’essai se termine le { $date }.
                { after-trial }
        }

after-trial = { $variant ->
    [charge] Comme vous avez enregistré un moyen de paiement, votre abonnement se poursuivra ensuite et nous débiterons ce moyen de paiement. Si vous résiliez avant cette date, vous ne paierez rien.
    [invoice] Votre abonnement se poursuivra ensuite et nous vous enverrons une facture. Si vous résiliez avant cette date, vous ne paierez rien.
    [cancel] Vous n’avez aucun moyen de paiement enregistré. Si vous n’en ajoutez pas, votre abonnement prendra fin avec la période d’essai.
    [pause] Vous n’avez aucun moyen de paiement enregistré. Si vous n’en ajoutez pas, votre abonnement sera mis en pause à la fin de la période d’essai.
    [owe] Vous n’avez aucun moyen de paiement enregistré. Votre abonnement se poursuivra et une facture sera à régler. Veuillez donc ajouter un moyen de paiement ou résilier avant cette date.
    [cancelled] Il est prévu que votre abonnement prenne fin avec la période d’essai : vous ne paierez donc rien.
    [free] Votre abonnement se poursuivra ensuite et rien n’est dû à cette date.
   *[unknown] Pour continuer ensuite, vous devrez disposer d’un moyen de paiement enregistré. Si vous résiliez avant cette date, vous ne paierez rien.
}

workspace_activated =
    .subject = Votre espace de travail { $brand } est prêt
    .heading = Votre espace de travail est prêt
    .body = Nous avons reçu votre paiement et votre espace de travail { $brand } est configuré. Vous pouvez l’utiliser dès maintenant.

portal_link =
    .subject = Votre lien pour gérer votre abonnement { $brand }
    .heading = Gérez votre abonnement
    .body =
        Voici le lien que vous avez demandé. Il est valable 15 minutes et ouvre votre compte de facturation. Merci de ne pas transférer cet e-mail.
        Si vous ne l’avez pas demandé, vous n’avez rien à faire.

subscription_started =
    .subject = Votre abonnement { $brand } est actif
    .heading = Votre abonnement est actif
    .body = { $dated ->
        [yes] Merci d’avoir souscrit un abonnement { $brand }. Il sera renouvelé le { $date }.
       *[no] Merci d’avoir souscrit un abonnement { $brand }.
    }

renewal_reminder =
    .subject = Votre abonnement { $brand } sera renouvelé le { $date }
    .heading = Votre abonnement sera bientôt renouvelé
    .body =
        { $certainty ->
            [estimated] Votre abonnement sera renouvelé le { $date }, pour un montant estimé à { $amount }.
            [unknown] Votre abonnement sera renouvelé le { $date }.
           *[exact] Votre abonnement sera renouvelé le { $date }, pour un montant de { $amount }.
        }
        { $variant ->
            [charge] Pour le conserver, vous n’avez rien à faire. Vous pouvez le modifier ou le résilier avant cette date.
            [invoice] Nous vous enverrons une facture à régler. Vous pouvez modifier ou résilier votre abonnement avant cette date.
            [owe] Vous n’avez aucun moyen de paiement enregistré. Veuillez en ajouter un avant cette date ou résilier votre abonnement.
           *[unknown] Vous pouvez le modifier ou le résilier avant cette date.
        }

plan_changed =
    .subject = Votre formule { $brand } a été modifiée
    .heading = Votre formule a été modifiée
    .body = Votre abonnement a été mis à jour. Si vous ne vous attendiez pas à ce changement, veuillez nous contacter.

plan_change_scheduled =
    .subject = Votre formule { $brand } sera modifiée le { $date }
    .heading = Votre changement de formule est programmé
    .body = Votre formule sera modifiée le { $date }. D’ici là, votre formule actuelle se poursuit. Si vous ne vous attendiez pas à ce changement, veuillez nous contacter.

cancellation_scheduled =
    .subject = Votre abonnement { $brand } prendra fin le { $date }
    .heading = { $variant ->
        [fixed_term] Votre abonnement a une date de fin
        [owing] Votre abonnement a une date de fin
       *[requested] Votre résiliation est confirmée
    }
    .body = { $variant ->
        [fixed_term] Votre abonnement court jusqu’au { $date } et ne sera pas renouvelé ensuite.
        [owing] Votre abonnement prendra fin le { $date }.
       *[requested] Votre abonnement prendra fin le { $date }. Vous pouvez continuer à en profiter jusque-là et changer d’avis à tout moment avant cette date.
    }

cancellation_reversed =
    .subject = Votre abonnement { $brand } se poursuit
    .heading = Votre abonnement se poursuit
    .body = { $dated ->
        [yes] Il n’est plus prévu que votre abonnement prenne fin. Son prochain renouvellement aura lieu le { $date }.
       *[no] Il n’est plus prévu que votre abonnement prenne fin.
    }

access_ending =
    .subject = Votre abonnement { $brand } prend fin le { $date }
    .heading = Votre abonnement prend bientôt fin
    .body = { $variant ->
        [requested] Comme convenu, votre abonnement prend fin le { $date }. Si vous souhaitez le conserver, vous pouvez encore le faire avant cette date.
       *[other] Comme convenu, votre abonnement prend fin le { $date }.
    }

subscription_unpaid =
    .subject = Votre abonnement { $brand } est impayé
    .heading = Votre abonnement est impayé
    .body = Nous n’avons pas pu encaisser votre paiement et ne ferons pas de nouvelle tentative automatique. Pour régulariser votre abonnement, veuillez mettre à jour votre moyen de paiement et régler le montant restant dû.

subscription_paused =
    .subject = Votre abonnement { $brand } est en pause
    .heading = Votre abonnement est en pause
    .body = { $variant ->
        [payment] Votre abonnement est en pause, car aucun moyen de paiement valide ne lui est associé. Veuillez en ajouter un pour qu’il puisse reprendre.
       *[paused] Votre abonnement est en pause. Il ne sera pas renouvelé tant qu’il n’aura pas repris.
    }

subscription_resumed =
    .subject = Votre abonnement { $brand } a repris
    .heading = Votre abonnement a repris
    .body = Votre abonnement est de nouveau actif. Nous sommes heureux de vous retrouver.

subscription_ended =
    .subject = Votre abonnement { $brand } a pris fin
    .heading = Votre abonnement a pris fin
    .body = { $variant ->
        [unpaid] Votre abonnement a pris fin, car nous n’avons pas pu encaisser votre paiement. Vous pouvez vous réabonner à tout moment.
        [unpaid_covered] L’un de vos abonnements a pris fin, car nous n’avons pas pu encaisser le paiement correspondant. Vous avez encore un autre abonnement chez nous.
        [covered] L’un de vos abonnements a pris fin. Vous avez encore un autre abonnement chez nous.
       *[ended] Votre abonnement a pris fin et ne sera pas renouvelé. Merci de nous avoir fait confiance. Nous serons heureux de vous retrouver à tout moment.
    }

refund_issued =
    .subject = Votre remboursement { $brand }
    .heading = Votre remboursement est en cours
    .body = Nous avons émis un remboursement de { $amount } sur le moyen de paiement que vous avez utilisé. Il apparaît généralement sur votre relevé sous 5 à 10 jours ouvrés.

refund_failed =
    .subject = { $variant ->
        [cancelled] Votre remboursement { $brand } a été annulé
       *[failed] Votre remboursement { $brand } n’a pas abouti
    }
    .heading = { $variant ->
        [cancelled] Votre remboursement a été annulé
       *[failed] Votre remboursement n’a pas abouti
    }
    .body = { $variant ->
        [cancelled] Nous vous avions annoncé un remboursement de { $amount }, mais il a depuis été annulé et ne vous parviendra pas. Si vous ne vous y attendiez pas, veuillez nous contacter.
       *[failed] Nous vous avions annoncé un remboursement de { $amount }, mais il n’a pas pu être versé sur votre moyen de paiement. Nous en sommes désolés. Veuillez nous contacter afin que nous puissions vous restituer cette somme autrement.
    }

credit_note_issued =
    .subject = Votre avoir { $brand }
    .heading = Votre avoir
    .body = Nous avons émis un avoir de { $amount } en votre faveur.

card_expiring =
    .subject = Votre carte expire avant votre prochain renouvellement { $brand }
    .heading = Veuillez mettre à jour votre carte
    .body = Votre carte ({ $card }) expire avant le renouvellement de votre abonnement, prévu le { $date }. Veuillez mettre à jour votre moyen de paiement pour que le renouvellement puisse aboutir.

payment_method_updated =
    .subject = Votre moyen de paiement chez { $brand } a été modifié
    .heading = Votre moyen de paiement a été modifié
    .body = Votre moyen de paiement par défaut a été mis à jour. Si vous n’êtes pas à l’origine de cette modification, veuillez nous contacter.

remark-unpaid = Il vous reste { $amount } à régler pour cet abonnement.
remark-paused = La facturation de votre abonnement est en pause.
remark-paused-until = La facturation de votre abonnement est en pause jusqu’au { $date }.
remark-plan-changed = Votre formule a été modifiée, comme indiqué ci-dessous.
remark-ends = Votre abonnement prend fin le { $date }.
remark-ended = Votre abonnement a pris fin et ne sera pas renouvelé.
remark-cancel = Si vous souhaitez résilier votre abonnement, veuillez utiliser le lien ci-dessous.

greeting = Bonjour,
greeting-named = Bonjour { $name },
sms-stop = Répondez STOP pour vous désabonner.
help = Des questions ? Nous vous aiderons avec plaisir.
help-link = Nous contacter
footer = Ceci est un message de service concernant votre facturation chez { $brand }.
test-banner = Ceci est un test. Aucune somme réelle n’a été transférée.
test-prefix = [Test]

action-billing = Gérer la facturation
action-cancel = Résilier l’abonnement
action-confirm = Confirmer le paiement
action-credit-note = Télécharger l’avoir (PDF)
action-instructions = Voir les instructions de paiement
action-invoice = Voir la facture
action-pay = Régler cette facture
action-payment-method = Mettre à jour le moyen de paiement
action-pdf = Télécharger la facture (PDF)
action-receipt = Voir le reçu
action-request-link = Recevoir un lien par e-mail
action-subscription = Gérer l’abonnement
action-verify = Vérifier le compte bancaire

label-amount = Montant
label-amount-due = Montant dû
label-billed-to = Facturé à
label-credit-note = Avoir
label-current-plan = Formule actuelle
label-date-paid = Date de paiement
label-invoice = Facture
label-new-plan = Nouvelle formule
label-next-invoice = Prochaine facture
label-next-payment = Prochain paiement
label-payment-method = Moyen de paiement
label-plan = Formule
label-presentment = Dans votre devise
label-previous-plan = Formule précédente
label-reason = Motif
label-tax-id = Numéro d’identification fiscale
label-separator = {" : "}

decline = { $reason ->
    [funds] Fonds insuffisants ou plafond atteint
    [expired] La carte a expiré
    [details] Les informations de la carte sont à vérifier
    [authentication] Votre banque vous demande de confirmer le paiement
    [unsupported] Cette carte ne peut pas être utilisée pour ce paiement
   *[temporary] Un problème temporaire à la banque
}

card = Carte
bank-account = Compte bancaire
bank-transfer = Virement bancaire

interval = { $unit ->
    [day] { $count ->
        [1] par jour
       *[other] tous les { $count } jours
    }
    [week] { $count ->
        [1] par semaine
       *[other] toutes les { $count } semaines
    }
    [year] { $count ->
        [1] par an
       *[other] tous les { $count } ans
    }
   *[month] { $count ->
        [1] par mois
       *[other] tous les { $count } mois
    }
}
plan-price = { $price } { $interval }
plan-metered = { $price } par unité utilisée, facturation une fois { $interval }
plan-pack = { $price } par lot de { $size } unités, facturation une fois { $interval }
plan-unpriced = Facturation une fois { $interval }
plan-quantity = Quantité : { $quantity }
plan-note = Les prix des formules s’entendent avant remises et taxes.
plan-note-tax-included = Les prix des formules s’entendent taxes comprises et avant remises.
plan-note-discounts = Les prix des formules s’entendent avant remises.

next-charge = { $certainty ->
    [estimated] { $amount } (estimation) le { $date }
    [unknown] { $date }
   *[exact] { $amount } le { $date }
}

line-unnamed = Achat
line-period = { $start } – { $end }
line-quantity = Quantité : { $quantity }
more-lines = Les articles ne figurent pas tous ici. Les totaux les incluent tous.
reverse-charge = Autoliquidation : la TVA est due par le preneur.
total-subtotal = Sous-total
total-discount = Remise
total-billing-credits = Crédits
total-shipping = Livraison
total-tax = Taxes
total-tax-rate = { $name } ({ $percent } %)
total-tax-included = Dont { $tax }
total-total = Total
total-credit-notes = Avoirs
total-credit = Solde créditeur utilisé
total-previous-balance = Solde précédent
total-carried = Reporté sur la prochaine facture
total-to-balance = Ajouté à votre solde créditeur
total-paid = Montant payé

page-open = Continuez sur Stripe, qui gère les paiements de { $brand }.
page-request-link = Pour protéger votre compte, { $brand } enverra un lien à l’adresse qui a reçu cet e-mail.
page-link-sent-heading = Consultez votre boîte de réception
page-link-sent = Nous envoyons un lien à l’adresse qui a reçu l’e-mail. Il est valable 15 minutes. Si vous venez d’en demander un, veuillez utiliser celui-ci.
page-paid-heading = Cette facture est déjà réglée
page-paid = Merci. Vous n’avez rien d’autre à faire.
page-closed-heading = Il n’y a rien à régler
page-closed = Cette facture n’est plus à payer.
page-expired-heading = Ce lien n’est plus valide
page-expired = Veuillez utiliser le lien de notre dernier e-mail, vous connecter à votre compte ou nous contacter pour en recevoir un nouveau.
page-unavailable-heading = Veuillez réessayer
page-unavailable = Nous ne pouvons pas ouvrir cette page pour le moment. Veuillez réessayer dans quelques minutes.
